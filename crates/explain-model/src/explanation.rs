//! The one value that every view of a prediction shows.

use std::collections::BTreeMap;

use explain_base::numbers::chance;
use image_sets::{Edges, WHOLE};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::code::{Code, Entry, Unearned};
use crate::grounding::Location;
use crate::task::Task;

/// A word has earned its credit if the score falls by at least this share of it.
const EARNING_FALL: f32 = 0.5;

/// Why an image got its class. Every view shows this one value.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// The image's path, or its number in a batch or array file.
    pub image: String,
    /// The true class, if it is known.
    pub label: Option<String>,
    /// The predicted class.
    pub prediction: String,
    /// The predicted class's probability, calibrated on held-out training images.
    pub probability: f32,
    /// With several labels, the probability of the label above which a picture is given it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f32>,
    /// Whether another class is likelier than the predicted one. That can happen if the classes are
    /// balanced, or if a label's threshold is not a half.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overrules_likelier: bool,
    /// The predicted class's logit: the bias plus all contributions.
    pub logit: f32,
    /// The predicted class's bias, against the average class.
    pub bias: f32,
    /// The share of the embedding's squared norm that the concepts leave out.
    /// It is unknown after a user has changed a code that holds patterns.
    pub unexplained: Option<f32>,
    /// The part of the upright picture that was judged: left, top, right and bottom, from 0 to 1.
    #[serde(rename = "box", default = "whole")]
    pub edges: Edges,
    /// Whether the image is unlike all the training images, so that the prediction means little.
    /// It is unknown for a model that keeps no statistics of them.
    pub unfamiliar: Option<bool>,
    /// Whether over half of the logit is the bias, so that the picture has had little say.
    #[serde(default)]
    pub mostly_bias: bool,
    /// Whether a user has changed the concepts, so that this is not the model's own prediction.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub what_if: bool,
    /// The share of held-out training pictures that are less novel than this one.
    pub novelty: Option<f32>,
    /// Why it is unfamiliar, if a reason is known.
    pub unfamiliar_because: Option<String>,
    /// Whether a person should look at the picture. It is known only if an error rate or a recall
    /// was asked for.
    pub review: Option<bool>,
    /// In a run, whether this test picture has a copy or a group among the training pictures.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaked: bool,
    /// In a cross-validated run, the fold whose model explained it. Each fold's model has its own
    /// words and patterns, and `atom` numbers those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fold: Option<usize>,
    /// The five likeliest classes, or all if that was asked for, likeliest first.
    #[serde(default)]
    pub probabilities: Vec<ClassProbability>,
    /// If the model asks questions, the probabilities before the first answer. It lists the five
    /// classes that became likeliest along the way, as each concept then does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prior: Vec<ClassProbability>,
    /// The taught concepts, the words, the subject as a whole, and then the patterns. Those of one
    /// kind are in the order chosen. Answers to questions are in the order asked.
    pub concepts: Vec<ConceptContribution>,
    /// How likely each taught concept is to be there, named or not. For the values of one sign, it
    /// sums to 1, and is what their probabilities would be if all were equally common.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub evidence: BTreeMap<String, f32>,
    /// With several labels, the index of the label that this explanation says yes or no to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_index: Option<usize>,
    /// With several labels, an explanation for each label that the picture gets, likeliest first.
    /// `probabilities` then lists every label. The other fields describe the first of these
    /// explanations, or the label that came nearest if the picture gets none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predictions: Option<Vec<Explanation>>,
    /// With several labels, an explanation for every label in order, including those that the
    /// picture does not get.
    #[serde(skip)]
    pub decisions: Vec<Explanation>,
}

fn whole() -> Edges {
    WHOLE
}

impl Explanation {
    /// Returns the explanation as one line of JSON.
    ///
    /// A run has thousands of these lines, so they are written and read in this optimised crate.
    pub fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(line: &str) -> serde_json::Result<Self> {
        serde_json::from_str(line)
    }

    /// Joins the explanations that a task's heads gave of one picture. `answers` has one per head.
    pub fn of_answers(mut answers: Vec<Self>, task: &Task) -> Self {
        if !task.is_multi_label() {
            return answers.pop().unwrap_or_default();
        }

        let labels = task.names();
        let mut ranked = Vec::new();
        for (answer, label) in answers.iter().zip(labels) {
            let is_yes = answer.prediction == label;
            let probability = if is_yes { answer.probability } else { 1.0 - answer.probability };
            ranked.push((answer, ClassProbability { class: label, probability }));
        }
        ranked.sort_by(|a, b| b.1.probability.total_cmp(&a.1.probability));

        let given = ranked.iter().filter(|(answer, label)| answer.prediction == label.class);
        let predictions = Vec::from_iter(given.map(|&(answer, _)| answer.clone()));
        let nearest_miss = ranked.first().map(|&(answer, _)| answer);
        let first = predictions.first().or(nearest_miss).cloned().unwrap_or_default();

        Self {
            probabilities: ranked.into_iter().map(|(_, label)| label).collect(),
            predictions: Some(predictions),
            decisions: answers,
            ..first
        }
    }

    /// The explanation that each head gave, in the order of the heads.
    pub fn answers(&self) -> &[Self] {
        if self.decisions.is_empty() { std::slice::from_ref(self) } else { &self.decisions }
    }

    /// The answers that a reader is shown. With several labels, those are the labels that the
    /// picture gets, or the one that came nearest if it gets none.
    pub fn shown_answers(&self) -> &[Self] {
        match self.predictions.as_deref() {
            None | Some([]) => std::slice::from_ref(self),
            Some(labels) => labels,
        }
    }

    /// Whether its concepts are answers to questions, each of which followed from those before.
    pub fn is_chain(&self) -> bool {
        !self.prior.is_empty()
    }

    /// The head whose answer the fields `prediction`, `logit` and `concepts` describe.
    pub fn head(&self) -> usize {
        self.label_index.unwrap_or(0)
    }

    /// The probability that every head's answer is right, if their errors are independent.
    pub fn confidence(&self) -> f32 {
        self.answers().iter().map(|answer| answer.probability).product()
    }

    /// States the rule that decided, if the answer is not the likeliest one or a label is wrong.
    /// The contributions alone do not explain such an answer.
    pub fn threshold_note(&self) -> Option<String> {
        let Some(threshold) = self.threshold else {
            let note = "Another class is likelier, but this one is rarer, and all count equally.";
            return self.overrules_likelier.then(|| note.into());
        };

        let is_missed = self.label.as_ref().is_some_and(|label| *label != self.prediction);
        (self.overrules_likelier || is_missed).then(|| {
            let threshold = chance(threshold.into());
            format!("The label is given when its probability is above {threshold}.")
        })
    }

    /// Makes one change to this explanation and to each of the explanations within it.
    pub fn edit(&mut self, change: impl Fn(&mut Self)) {
        change(self);
        self.decisions.iter_mut().for_each(&change);
        self.predictions.iter_mut().flatten().for_each(&change);
    }

    /// Leaves only the answers. Words whose credit was not tested must not be shown.
    pub fn drop_concepts(&mut self) {
        self.edit(|answer| answer.concepts.clear());
    }

    /// The number of concepts that the classifier was given. That counts the words that earned
    /// nothing, and not the subject as a whole.
    pub fn code_length(&self) -> usize {
        let listed = self.concepts.iter().filter(|concept| concept.kind != ConceptKind::Whole);
        let unearned = self.concepts.iter().flat_map(|concept| &concept.unearned);
        listed.map(|concept| concept.atom).chain(unearned.map(|part| part.atom)).unique().count()
    }

    /// The sparse code that it was made from.
    pub fn code(&self) -> Code {
        Code {
            entries: self.concepts.iter().map(ConceptContribution::entry).collect(),
            unexplained: self.unexplained,
            stop: ip_omp::Stop::Sparsity,
            head: self.head(),
            unearned: self.concepts.iter().flat_map(|concept| concept.unearned.clone()).collect(),
        }
    }
}

/// A class, and how likely it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClassProbability {
    /// Its name.
    pub class: String,
    /// From 0 to 1.
    pub probability: f32,
}

/// What an entry of an explanation stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ConceptKind {
    /// A text from the concept list.
    #[default]
    Word,
    /// A concept that was learned from pictures with it and without.
    Taught,
    /// An answer about whether the whole picture is like a text from the concept list.
    Likeness,
    /// Something that training pictures share and no word covers. It is shown by example.
    Pattern,
    /// The subject as a whole, which gets the credit that the words have not earned.
    Whole,
}

/// One concept's part in a prediction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConceptContribution {
    /// A word as it is written in its list. For a pattern, this is its number, with the pictures
    /// that it stands for or the name that a user gave it.
    pub text: String,
    /// Whether it is a word, a taught concept, a likeness, a pattern or the subject as a whole.
    #[serde(default)]
    pub kind: ConceptKind,
    /// Its index among the model's concepts. The subject as a whole has the index after the last.
    #[serde(default)]
    pub atom: usize,
    /// A pattern's number, from 1.
    pub pattern: Option<usize>,
    /// How much of the concept the image holds.
    pub coefficient: f32,
    /// The predicted class's weight for the concept, against the average class.
    pub weight: f32,
    /// The coefficient times the weight.
    pub contribution: f32,
    /// The information about the image that choosing the concept gave. For an answer, it is the
    /// mutual information between its question and the class, given the answers before it.
    pub bits: f32,
    /// How clearly a word is seen. Only the seen method has it.
    pub evidence: Option<f32>,
    /// The peak of its map, as `[x, y]` from 0 to 1 on the upright picture.
    pub point: Option<[f32; 2]>,
    /// Where the concept is: a square grid over the upright picture, row by row, with a digit from
    /// 0 to 9 for each cell.
    pub map: Option<String>,
    /// How far the class's logit falls when the word's place is painted over, if that was checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fall: Option<f32>,
    /// For the subject as a whole, the parts of the words' coefficients that it is made of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unearned: Vec<Unearned>,
    /// For the subject as a whole, the index of the pattern that the picture is most like.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_like: Option<usize>,
    /// For an answer, the sign or the word that was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// The answer: one of the sign's values, "yes", "no" or "cannot tell".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// The classes' probabilities once this answer is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub probabilities: Vec<ClassProbability>,
    /// Whether a person set this sign, in place of the encoder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_expert: bool,
    /// Whether the encoder gave this value of a sign that it can only guess from the class.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guessed: bool,
}

impl ConceptContribution {
    /// Its text, or for an answer, the question with that answer.
    pub fn statement(&self) -> String {
        match (&self.question, &self.answer, self.kind) {
            (Some(word), Some(answer), ConceptKind::Likeness) => format!("like {word}: {answer}"),
            (Some(sign), Some(answer), _) => format!("{sign}: {answer}"),
            _ => self.text.clone(),
        }
    }

    /// Its [statement](Self::statement), with where that came from if it was not simply seen.
    pub fn caption(&self) -> String {
        if self.by_expert {
            format!("{} (set by a person)", self.statement())
        } else if self.guessed {
            format!("{} (guessed from the class)", self.statement())
        } else {
            self.statement()
        }
    }

    /// Whether the logit fell by at least half of the contribution, if that was checked.
    pub fn is_earned(&self) -> Option<bool> {
        self.fall.map(|fall| fall / self.contribution >= EARNING_FALL)
    }

    /// The index of the concept whose example pictures show this one.
    pub fn shown_by(&self) -> usize {
        self.most_like.unwrap_or(self.atom)
    }

    /// The entry of the sparse code that it was made from.
    pub fn entry(&self) -> Entry {
        let place = self.point.zip(self.map.clone());
        let location = place.map(|(point, map)| Location { evidence: self.evidence, point, map });
        Entry {
            atom: self.atom,
            coefficient: self.coefficient,
            bits: self.bits,
            location: location.map(Box::new),
            by_expert: self.by_expert,
        }
    }
}
