//! A trained model: all that a prediction needs, apart from the encoder's weights.

use std::ops::Range;
use std::sync::Arc;

use concept_dict::ConceptList;
use explain_base::{Error, Result};
use image_sets::Picture;

use crate::abstention::Abstention;
use crate::code::Code;
use crate::explanation::{ConceptKind, Explanation};
use crate::head::Head;
use crate::inquiry::{Question, Reply, Topic};
use crate::methods::{Codebook, MethodName, named_pattern};
use crate::novelty::NoveltyDetector;
use crate::preprocessing::Preprocessing;
use crate::screening::Screening;
use crate::task::Task;
use crate::taught::{ConceptQuality, Sign, SignQuality};

/// What an explanation calls its entry of the kind [`ConceptKind::Whole`].
const WHOLE_TEXT: &str = "the subject as a whole";

/// Concepts, a method that writes a picture as a few of them, and heads that classify the result.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) task: Arc<Task>,
    /// A text for each atom: the words, then the taught concepts, then the patterns or the
    /// further answers to its questions.
    pub(crate) concepts: Vec<String>,
    pub(crate) preprocessing: Preprocessing,
    pub(crate) codebook: Codebook,
    pub(crate) heads: Vec<Head>,
    pub(crate) l2: Option<f64>,
    pub(crate) novelty: Option<NoveltyDetector>,
    pub(crate) abstention: Abstention,
    /// The hash of the file that it was read from.
    pub(crate) file_hash: Option<u64>,
}

impl Model {
    /// What it predicts.
    pub fn task(&self) -> &Arc<Task> {
        &self.task
    }

    /// The names of its classes. With several labels, they are "not X" and "X" for each label.
    pub fn classes(&self) -> &[String] {
        self.task.classes()
    }

    /// The labels, if a picture may have several.
    pub fn labels(&self) -> Option<Vec<String>> {
        self.task.is_multi_label().then(|| self.task.names())
    }

    /// Its heads: one for all classes, or a yes-or-no head for each label.
    pub fn heads(&self) -> &[Head] {
        &self.heads
    }

    /// The head that decides on a class.
    pub fn head_of(&self, class: usize) -> &Head {
        &self.heads[self.task.head_of(class)]
    }

    /// The class that has exactly this name, among those that a head chooses from.
    pub fn class_named(&self, head: &Head, name: &str) -> Option<usize> {
        head.classes().find(|&class| self.classes()[class] == name)
    }

    /// For one of several labels, the probability above which a picture is given it.
    pub fn threshold_of(&self, class: usize) -> Option<f32> {
        if !self.task.is_multi_label() || self.task.is_absence(class) {
            return None;
        }
        let required_lead = self.head_of(class).handicaps[1];
        Some(1.0 / (1.0 + (-required_lead).exp()))
    }

    /// The concepts that explanations draw on: the words, then any taught concepts and patterns.
    pub fn concepts(&self) -> &[String] {
        &self.concepts
    }

    /// The concepts that come from its vocabulary.
    pub fn words(&self) -> &[String] {
        &self.concepts[..self.codebook.method.words()]
    }

    /// The indices of the taught concepts.
    pub fn taught_atoms(&self) -> Range<usize> {
        self.codebook.taught_atoms()
    }

    /// How well each taught concept is recognised, in the order of
    /// [`taught_atoms`](Self::taught_atoms).
    pub fn concept_quality(&self) -> &[ConceptQuality] {
        self.codebook.taught.quality()
    }

    /// The signs that its predictions can rest on, which a person may [set](Self::consult).
    pub fn signs(&self) -> &[Sign] {
        if self.topic() == Some(Topic::Words) { &[] } else { self.codebook.taught.signs() }
    }

    /// How well each sign that came from a column is recognised.
    pub fn sign_quality(&self) -> &[SignQuality] {
        self.codebook.taught.sign_quality()
    }

    /// What its questions are about, if it asks any.
    pub fn topic(&self) -> Option<Topic> {
        Some(self.codebook.inquiry.as_ref()?.questions.topic)
    }

    /// All the questions that it can ask.
    pub fn questions(&self) -> &[Question] {
        self.codebook.inquiry.as_ref().map_or(&[], |inquiry| &inquiry.questions.list)
    }

    /// The answer that the concept at this index stands for, if the model asks about it.
    pub fn reply_of(&self, atom: usize) -> Option<Reply> {
        self.codebook.inquiry.as_ref()?.questions.reply_of(atom)
    }

    /// The position among its [signs](Self::signs) of the one that a concept belongs to.
    pub fn sign_of(&self, atom: usize) -> Option<usize> {
        if self.topic() == Some(Topic::Signs) {
            return Some(self.reply_of(atom)?.question);
        }
        let concept = atom.checked_sub(self.taught_atoms().start)?;
        self.signs().iter().position(|sign| sign.concepts.contains(&concept))
    }

    /// The index of the first pattern. All concepts from there on are patterns.
    pub fn first_pattern(&self) -> usize {
        self.taught_atoms().end + self.codebook.further_answers().len()
    }

    /// The index that stands for the subject as a whole. It comes after those of all concepts.
    pub fn whole_atom(&self) -> usize {
        self.concepts.len()
    }

    /// The text of the concept at this index, or of the subject as a whole.
    pub fn text_of(&self, atom: usize) -> &str {
        self.concepts.get(atom).map_or(WHOLE_TEXT, String::as_str)
    }

    /// What kind of concept this index stands for.
    pub fn kind_of(&self, atom: usize) -> ConceptKind {
        if self.topic() == Some(Topic::Words) && self.reply_of(atom).is_some() {
            ConceptKind::Likeness
        } else if atom < self.words().len() {
            ConceptKind::Word
        } else if atom < self.first_pattern() {
            ConceptKind::Taught
        } else if atom < self.whole_atom() {
            ConceptKind::Pattern
        } else {
            ConceptKind::Whole
        }
    }

    /// The number, from 1, of the pattern at this index. A concept of another kind has none.
    pub fn pattern_number(&self, atom: usize) -> Option<usize> {
        (self.kind_of(atom) == ConceptKind::Pattern).then(|| atom - self.first_pattern() + 1)
    }

    /// The index of the pattern with this number.
    pub fn pattern_atom(&self, number: usize) -> Result<usize> {
        let count = self.concepts.len() - self.first_pattern();
        if !(1..=count).contains(&number) {
            let problem = format!("there is no pattern {number}; this model has {count}");
            return Err(Error::Config(problem));
        }
        Ok(self.first_pattern() + number - 1)
    }

    /// The name that a user has given to this concept, if it is a pattern that has one.
    pub fn users_name(&self, atom: usize) -> Option<&str> {
        let remark = named_pattern(self.pattern_number(atom)?, "");
        self.concepts.get(atom)?.strip_suffix(&remark)
    }

    /// Returns the model with a name for a pattern. Explanations mark the name as a user's.
    pub fn with_pattern_name(&self, number: usize, name: &str) -> Result<Self> {
        let atom = self.pattern_atom(number)?;
        let tidied = ConceptList::new([name])?;

        let mut model = Self { file_hash: None, ..self.clone() };
        model.concepts[atom] = named_pattern(number, &tidied.concepts()[0]);
        Ok(model)
    }

    /// The method that writes a picture as concepts.
    pub fn method(&self) -> MethodName {
        self.codebook.name
    }

    /// Whether it names only the words that it finds in a picture's regions. Another model's words
    /// say what the whole picture resembles.
    pub fn sees(&self) -> bool {
        self.method().needs_regions
    }

    /// Whether its words keep only the credit that they [earn](Self::with_earned_credit).
    pub fn tests_words(&self) -> bool {
        self.codebook.method.tests_words()
    }

    /// Which words it never names, and why. Only a model that [sees](Self::sees) screens them.
    pub fn screening(&self) -> Option<&Screening> {
        self.codebook.method.screening()
    }

    /// Whether the concept at this index is a word that it never names.
    pub fn is_set_aside(&self, atom: usize) -> bool {
        let is_word = self.kind_of(atom) == ConceptKind::Word;
        is_word && self.screening().is_some_and(|screening| screening.sets_aside(atom))
    }

    /// Whether its maps need regions that were traced back to the picture's patches.
    pub fn needs_traces(&self) -> bool {
        self.codebook.method.needs_traces()
    }

    /// The length of an embedding.
    pub fn dimensions(&self) -> usize {
        self.codebook.method.atoms().ncols()
    }

    /// The strength of the heads' L2 regularisation, if they have one and it is the same for all.
    pub fn l2(&self) -> Option<f64> {
        self.l2
    }

    /// The steps that a picture goes through before it is coded.
    pub fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    /// Returns the pictures as this model reads them, with the range of values that its training
    /// pictures had.
    pub fn adapt(&self, pictures: &[Picture]) -> Vec<Picture> {
        let tones = self.preprocessing.tones;
        pictures.iter().map(|picture| picture.clone().with_tones(tones)).collect()
    }

    /// Whether it can tell a picture that is unlike its training pictures.
    pub fn knows_novelty(&self) -> bool {
        self.novelty.is_some()
    }

    /// The number of training pictures among which it can rank that picture, if it can.
    pub(crate) fn novelty_scale_size(&self) -> Option<usize> {
        self.novelty.as_ref()?.scale_size()
    }

    /// What it knows about when to ask for a review.
    pub fn abstention(&self) -> &Abstention {
        &self.abstention
    }

    /// The probability of each of its [classes](Self::classes), for a picture that it has
    /// explained.
    pub fn class_probabilities(&self, why: &Explanation) -> Vec<f32> {
        let mut probabilities = vec![0.0; self.classes().len()];
        for answer in why.answers() {
            // The caller may have built the explanation, so it is not trusted to fit this model.
            let Some(head) = self.heads.get(answer.head()) else { continue };
            let mut code = answer.code();
            code.entries.retain(|entry| entry.atom <= self.whole_atom());
            code.unearned.retain(|part| part.atom < self.whole_atom());

            for (class, probability) in head.classes().zip(head.probabilities(&code)) {
                probabilities[class] = probability;
            }
        }
        probabilities
    }

    /// The probability of each class, or of each label if there are several, for a picture that it
    /// has explained.
    pub fn probabilities(&self, why: &Explanation) -> Vec<f32> {
        explain_numeric::select(&self.class_probabilities(why), &self.task.named_classes())
    }

    /// Whether a picture must be reviewed so that the share `recall` of `class` is caught.
    pub fn might_miss(&self, class: usize, recall: f64, why: &Explanation) -> bool {
        let answer = why.answers().get(self.task.head_of(class));
        if answer.is_some_and(|answer| answer.prediction == self.classes()[class]) {
            return false;
        }

        let Some(threshold) = self.abstention.recall_threshold(class, recall) else { return true };
        why.unfamiliar == Some(true) || self.class_probabilities(why)[class] >= threshold
    }

    /// A value for each concept, for a picture that it has explained. That is the coefficient that
    /// the classifier was given, whether or not it was earned, or the evidence for a taught
    /// concept. With several labels, it is the largest among the labels that the picture gets.
    pub fn code_row(&self, why: &Explanation) -> Vec<f32> {
        let mut row = vec![0.0_f32; self.concepts.len()];

        let predictions = why.predictions.as_deref().unwrap_or(std::slice::from_ref(why));
        for (atom, coefficient) in predictions.iter().flat_map(|it| it.code().pursued()) {
            if let Some(value) = row.get_mut(atom)
                && value.abs() < coefficient.abs()
            {
                *value = coefficient;
            }
        }

        for atom in self.taught_atoms() {
            row[atom] = why.evidence.get(&self.concepts[atom]).copied().unwrap_or(0.0);
        }
        row
    }

    /// The code as it was when only its first `steps` concepts had been chosen.
    pub fn code_so_far(&self, code: &Code, steps: usize) -> Result<Code> {
        self.codebook.code_so_far(code, steps)
    }

    /// The share of an embedding that is left unexplained once the coefficients of the `fitted`
    /// code are `changed`, if that follows from the codes alone.
    pub fn unexplained_by(&self, changed: &Code, fitted: &Code) -> Option<f32> {
        self.codebook.unexplained_by(changed, fitted)
    }
}
