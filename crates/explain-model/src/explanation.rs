//! The one value that every view of a prediction shows.

use std::collections::BTreeMap;

use image_sets::{Edges, WHOLE};
use serde::{Deserialize, Serialize};

use super::Code;
use super::code::Entry;
use super::grounding::Location;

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
    /// The predicted class's logit: the bias plus all contributions.
    pub logit: f32,
    /// The predicted class's bias, against the average class.
    pub bias: f32,
    /// The share of the embedding's squared norm that the concepts leave out.
    /// A what-if on a code with patterns has none.
    pub unexplained: Option<f32>,
    /// The part of the upright picture that was judged, as left, top, right and bottom from 0 to 1.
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
    /// Whether a person should look at it. It is known only where an error rate or a recall was asked for.
    pub review: Option<bool>,
    /// In a run, whether this test picture has a copy or a group among the training pictures.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaked: bool,
    /// In a cross-validated run, the fold whose model explained it. Each has patterns of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fold: Option<usize>,
    /// The five likeliest classes, or all if that was asked for, likeliest first.
    #[serde(default)]
    pub probabilities: Vec<ClassProbability>,
    /// The taught concepts, the words, then the patterns, each in the order chosen.
    pub concepts: Vec<ConceptContribution>,
    /// How likely each taught concept is to be there, named or not.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub evidence: BTreeMap<String, f32>,
    /// With several labels, the index of the one that this says yes or no to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_index: Option<usize>,
    /// With several labels, an explanation for each that the picture gets, likeliest first. `probabilities` then has
    /// every label, and the other fields are of the first of these, or else of the nearest miss.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predictions: Option<Vec<Explanation>>,
    /// Then also an explanation for every label in order, with those that the picture does not get.
    #[serde(skip)]
    pub decisions: Vec<Explanation>,
}

fn whole() -> Edges {
    WHOLE
}

impl Explanation {
    /// One picture's explanation, from its decision on each of several labels. `classes` are the model's.
    pub fn of_decisions(decisions: Vec<Self>, classes: &[String]) -> Self {
        let judged = decisions.iter().zip(classes.chunks(2)).map(|(why, pair)| {
            let is_yes = why.prediction == pair[1];
            (
                is_yes,
                ClassProbability {
                    class: pair[1].clone(),
                    probability: if is_yes { why.probability } else { 1.0 - why.probability },
                },
                why,
            )
        });
        let mut judged = Vec::from_iter(judged);
        judged.sort_by(|a, b| b.1.probability.total_cmp(&a.1.probability));
        let predictions = Vec::from_iter(
            judged.iter().filter(|(is_yes, ..)| *is_yes).map(|(.., why)| (*why).clone()),
        );
        let first = predictions.first().unwrap_or(judged[0].2).clone();
        let probabilities = judged.into_iter().map(|(_, chance, _)| chance).collect();
        let review = decisions.iter().filter_map(|why| why.review).max();
        Self { predictions: Some(predictions), probabilities, review, decisions, ..first }
    }

    /// The code that it was made from.
    pub fn code(&self) -> Code {
        let entry = |concept: &ConceptContribution| {
            let &ConceptContribution { atom, coefficient, bits, evidence, point, .. } = concept;
            let location = point.zip(concept.map.clone());
            let location = location.map(|(point, map)| Location { evidence, point, map }.into());
            Entry { atom, coefficient, bits, location }
        };
        let entries = self.concepts.iter().map(entry).collect();
        Code {
            entries,
            unexplained: self.unexplained,
            stop: ip_omp::Stop::Sparsity,
            label: self.label_index,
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
    /// Something that the training pictures share and no seen word covers. It is shown by example.
    Pattern,
}

/// One concept's part in a prediction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConceptContribution {
    /// A word as written in its list, or a pattern's number with the words that it resembles or its user's name.
    pub text: String,
    /// Whether it is a word, a taught concept or a pattern.
    #[serde(default)]
    pub kind: ConceptKind,
    /// Its index among the model's concepts.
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
    /// The information about the image that choosing the concept gave.
    pub bits: f32,
    /// How clearly a word is seen. Only the seen method has it.
    pub evidence: Option<f32>,
    /// The peak of its map, as `[x, y]` from 0 to 1 on the upright picture.
    pub point: Option<[f32; 2]>,
    /// Where it is: a square grid over the upright picture, row by row, with a digit from 0 to 9 per cell.
    pub map: Option<String>,
}
