//! A sign: one thing that an expert looks at, with values that exclude each other.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use ndarray::{Array1, ArrayView1, array, s};

use super::params::PARAMS;
use super::quality::ConceptQuality;
use crate::classifier::argmax;
use crate::lesson::Lesson;

/// The position of "yes" among the values of a sign that is there or not.
const YES: usize = 1;

/// One sign of a model. Its methods take a picture's `evidence` for all the taught concepts.
#[derive(Debug, Clone, PartialEq)]
pub struct Sign {
    /// The title of its column, or the name of its one concept.
    pub name: String,
    /// Its values. A concept that is there or not has "no" and "yes".
    pub values: Vec<String>,
    /// Whether the model can only guess it from the class, as far as the training pictures show.
    pub is_guessed: bool,
    /// The positions of its concepts among the taught ones.
    pub(crate) concepts: Range<usize>,
    /// The text of each of those.
    texts: Vec<String>,
    is_yes_or_no: bool,
    /// Each value's share of the training pictures that were judged.
    shares: Array1<f32>,
    /// Whether the encoder may give each value.
    is_used: Vec<bool>,
}

impl Sign {
    /// Groups a model's taught concepts into their signs.
    pub(super) fn all_of(concepts: &[ConceptQuality]) -> Vec<Self> {
        let mut signs = Vec::new();
        let mut first = 0;
        for of_sign in concepts.chunk_by(|a, b| a.sign.is_some() && a.sign == b.sign) {
            signs.push(Self::new(of_sign, first));
            first += of_sign.len();
        }
        signs
    }

    fn new(concepts: &[ConceptQuality], first: usize) -> Self {
        let head = &concepts[0];
        let mut sign = Self {
            name: head.text.clone(),
            values: vec!["no".into(), "yes".into()],
            is_guessed: false,
            concepts: first..first + concepts.len(),
            texts: concepts.iter().map(|concept| concept.text.clone()).collect(),
            is_yes_or_no: true,
            shares: array![head.examples[1] as f32, head.examples[0] as f32],
            is_used: vec![head.used; 2],
        };

        if let Some(name) = &head.sign {
            let prefix = format!("{name}: ");
            let value_of = |text: &String| text.strip_prefix(&prefix).unwrap_or(text).to_owned();
            sign.name = name.clone();
            sign.values = sign.texts.iter().map(value_of).collect();
            sign.is_yes_or_no = false;
            sign.shares = concepts.iter().map(|concept| concept.examples[0] as f32).collect();
            sign.is_used = concepts.iter().map(|concept| concept.used).collect();
        }
        sign.shares /= sign.shares.sum().max(1.0);
        sign
    }

    /// Whether the encoder recognises any of its values well enough to give it.
    pub fn is_used(&self) -> bool {
        self.is_used.contains(&true)
    }

    pub(super) fn is_yes_or_no(&self) -> bool {
        self.is_yes_or_no
    }

    /// The position of a value's concept among the taught ones. A "no" has no concept.
    pub(crate) fn concept_of(&self, value: usize) -> Option<usize> {
        if self.is_yes_or_no {
            return (value == YES).then_some(self.concepts.start);
        }
        Some(self.concepts.start + value)
    }

    /// The evidence for each of its values.
    pub(crate) fn evidence(&self, evidence: ArrayView1<f32>) -> Array1<f32> {
        let own = evidence.slice(s![self.concepts.clone()]);
        if self.is_yes_or_no { array![1.0 - own[0], own[0]] } else { own.to_owned() }
    }

    /// The probability of each value. Unlike the evidence, it allows for how common each is.
    pub(crate) fn probabilities(&self, evidence: ArrayView1<f32>) -> Array1<f32> {
        if !self.is_used() {
            return self.shares.clone();
        }
        let evidence = self.evidence(evidence);
        if self.is_yes_or_no { evidence } else { with_shares(evidence.view(), &self.shares) }
    }

    /// The value with the most evidence.
    pub(crate) fn likeliest_value(&self, evidence: ArrayView1<f32>) -> usize {
        let scores = if self.is_used() { self.evidence(evidence) } else { self.shares.clone() };
        argmax(scores.view())
    }

    /// The value that the encoder is sure of, if there is one.
    pub(crate) fn sure_value(&self, evidence: ArrayView1<f32>) -> Option<usize> {
        let value = sure_value(self.evidence(evidence).view(), self.probabilities(evidence).view());
        value.filter(|&value| self.is_used[value])
    }

    /// The value that a sparse code names, if there is one. It never names a "no".
    pub(super) fn named_value(&self, evidence: ArrayView1<f32>) -> Option<usize> {
        if !self.is_yes_or_no {
            return self.sure_value(evidence);
        }
        let is_there = evidence[self.concepts.start] >= PARAMS.min_evidence;
        (is_there && self.is_used()).then_some(YES)
    }
}

/// Turns evidence that weighs all values equally into probabilities.
pub(super) fn with_shares(evidence: ArrayView1<f32>, shares: &Array1<f32>) -> Array1<f32> {
    let weighted = shares * &evidence;
    &weighted / weighted.sum().max(f32::MIN_POSITIVE)
}

/// The value with clear evidence. A rare value must also be likelier than not, since clear evidence
/// for it can still be wrong most of the time.
pub(super) fn sure_value(
    evidence: ArrayView1<f32>,
    probabilities: ArrayView1<f32>,
) -> Option<usize> {
    let value = argmax(evidence);
    let is_clear = evidence[value] > PARAMS.sure_evidence;
    (is_clear && probabilities[value] > PARAMS.min_evidence).then_some(value)
}

/// What some lessons say about the signs of a model.
pub struct SignTruth<'a> {
    signs: &'a [Sign],
    lesson_by_text: HashMap<&'a str, &'a Lesson>,
}

impl<'a> SignTruth<'a> {
    /// The lessons are matched with the signs' concepts by their texts.
    pub fn new(signs: &'a [Sign], lessons: &'a [Lesson]) -> Self {
        let by_text = lessons.iter().map(|lesson| (lesson.text.as_str(), lesson));
        Self { signs, lesson_by_text: by_text.collect() }
    }

    /// Each sign's true value in the picture of this name, where that is known.
    pub fn values(&self, picture: &str) -> Vec<Option<usize>> {
        self.signs.iter().map(|sign| self.value(sign, picture)).collect()
    }

    fn value(&self, sign: &Sign, picture: &str) -> Option<usize> {
        let answer = |text: &String| self.lesson_by_text.get(text.as_str())?.answers.get(picture);
        if sign.is_yes_or_no {
            return answer(&sign.texts[0]).map(|&is_there| usize::from(is_there));
        }
        only_value(sign.texts.iter().map(answer))
    }
}

/// The one value whose lesson answers yes. A picture that is listed with two has no known value.
pub(super) fn only_value<'a>(answers: impl Iterator<Item = Option<&'a bool>>) -> Option<usize> {
    answers.positions(|answer| answer == Some(&true)).exactly_one().ok()
}
