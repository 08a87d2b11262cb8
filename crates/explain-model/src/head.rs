//! One head of a model, which picks one of its classes from a code.
//!
//! It is a linear classifier, or it asks questions and weighs their answers by Bayes' rule.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, ArrayView1, CowArray, Ix1};

use crate::classifier::{Classifier, argmax, probabilities};
use crate::code::{Code, Entry};
use crate::inquiry::Joint;

/// When an entry of a code is filler, which an explanation is clearer without.
struct FillerParams {
    /// Filler adds less than this to the predicted class's logit.
    max_contribution: f32,
    /// Removing all filler moves no class's probability by this much.
    max_probability_change: f32,
}

const FILLER: FillerParams = FillerParams { max_contribution: 0.05, max_probability_change: 0.01 };

/// A classifier for some of a model's classes. Its methods number classes as the model does.
#[derive(Debug, Clone, PartialEq)]
pub struct Head {
    pub(crate) classes: Range<usize>,
    /// If the head asks questions, an answer's weights here are what it would do if it came first.
    pub(crate) classifier: Classifier,
    /// Present if the head asks questions.
    pub(crate) joint: Option<Arc<Joint>>,
    /// What is subtracted from each class's logit before the largest wins. That sets a yes-or-no
    /// head's threshold, or makes classes of different sizes count equally. The first is zero.
    pub(crate) handicaps: Array1<f32>,
}

/// The fewest concepts whose removal changes a prediction.
#[derive(Debug, Clone, PartialEq)]
pub struct Flip {
    /// The concepts to remove.
    pub atoms: Vec<usize>,
    /// The class that is predicted without them.
    pub class: usize,
}

impl Head {
    /// The classes that it chooses from.
    pub fn classes(&self) -> Range<usize> {
        self.classes.clone()
    }

    /// The position of one of its classes in its logits and probabilities.
    pub fn position(&self, class: usize) -> usize {
        class - self.classes.start
    }

    /// A concept's weight for each of its classes.
    pub fn weights_of(&self, atom: usize) -> ArrayView1<'_, f32> {
        self.classifier.weights.row(atom)
    }

    /// The weights that an entry of this code has, which may be the subject as a whole. An
    /// answer's weights are the change that it makes to the logits, after the answers before it.
    pub fn weights_in(&self, code: &Code, atom: usize) -> CowArray<'_, f32, Ix1> {
        let step = code.entries.iter().position(|entry| entry.atom == atom);
        let Some((joint, step)) = self.joint.as_ref().zip(step) else {
            return self.classifier.weights_in(code, atom);
        };

        let before = joint.logits_after(&code.entries[..step]);
        let after = joint.logits_after(&code.entries[..=step]);
        per_unit(after - before, code.entries[step].coefficient).into()
    }

    /// Each concept's weight for one of its classes.
    pub fn weights_for(&self, class: usize) -> ArrayView1<'_, f32> {
        self.classifier.weights.column(self.position(class))
    }

    /// The logit that one of its classes has before any concept is added.
    pub fn bias(&self, class: usize) -> f32 {
        self.classifier.bias[self.position(class)]
    }

    /// The logit of each of its classes: the bias plus each concept's contribution.
    pub fn logits(&self, code: &Code) -> Array1<f32> {
        match &self.joint {
            Some(joint) => joint.logits_after(&code.entries),
            None => self.classifier.logits(code),
        }
    }

    /// The class that it predicts from a code.
    pub fn predict(&self, code: &Code) -> usize {
        self.decide(&self.logits(code))
    }

    /// The probability of each of its classes.
    pub fn probabilities(&self, code: &Code) -> Array1<f32> {
        probabilities(self.logits(code).view())
    }

    /// Whether the bias alone gives over half of a class's lead over the mean of these logits.
    pub(crate) fn is_mostly_bias(&self, logits: &Array1<f32>, class: usize) -> bool {
        let lead =
            |scores: &Array1<f32>| scores[self.position(class)] - scores.mean().unwrap_or(0.0);
        2.0 * lead(&self.classifier.bias) > lead(logits)
    }

    /// The logits less their handicaps, so that the largest wins.
    fn scores(&self, logits: &Array1<f32>) -> Array1<f32> {
        logits - &self.handicaps
    }

    /// The class that these logits predict.
    pub fn decide(&self, logits: &Array1<f32>) -> usize {
        self.classes.start + argmax(self.scores(logits).view())
    }

    /// How much more an entry of a code adds to the logit of `class` than to that of `rival`.
    pub fn lead(&self, code: &Code, entry: &Entry, class: usize, rival: usize) -> f32 {
        let weights = self.weights_in(code, entry.atom);
        entry.coefficient * (weights[self.position(class)] - weights[self.position(rival)])
    }

    /// Removes the entries that change neither the prediction nor any probability noticeably. The
    /// first `kept` entries stay in any case.
    pub(crate) fn drop_filler(&self, code: &mut Code, kept: usize) {
        let mut logits = self.logits(code);
        let class = self.decide(&logits);
        let before = probabilities(logits.view());

        let candidates = code.entries.split_off(kept.min(code.entries.len()));
        for entry in candidates {
            let contributions = &self.weights_of(entry.atom) * entry.coefficient;
            let without = &logits - &contributions;
            let changes = probabilities(without.view()) - &before;

            let is_filler = contributions[self.position(class)].abs() < FILLER.max_contribution
                && self.decide(&without) == class
                && changes.iter().all(|change| change.abs() < FILLER.max_probability_change);
            if is_filler {
                logits = without;
            } else {
                code.entries.push(entry);
            }
        }
    }

    /// Finds the fewest concepts whose removal changes the prediction, if any do.
    ///
    /// The result is exact. Against any one rival class, the best concepts to remove are those with
    /// the largest leads over it, so it is enough to try each rival. A head that asks
    /// questions has no flip, since without one answer it would have asked other questions.
    pub fn smallest_flip(&self, code: &Code) -> Option<Flip> {
        if self.joint.is_some() {
            return None;
        }
        let logits = self.logits(code);
        let class = self.decide(&logits);
        let scores = self.scores(&logits);

        let flips = self.classes().filter_map(|rival| {
            let margin = scores[self.position(class)] - scores[self.position(rival)];
            self.removals_to_lose(code, class, rival, margin)
        });
        // Of equally small flips, the one that loses by most wins.
        let (atoms, _) =
            flips.min_by(|a, b| a.0.len().cmp(&b.0.len()).then(a.1.total_cmp(&b.1)))?;

        let mut without = code.clone();
        without.entries.retain(|entry| !atoms.contains(&entry.atom));
        Some(Flip { class: self.predict(&without), atoms })
    }

    /// Removes the concepts that favour `class` most until its `margin` over `rival` is negative.
    /// It returns those concepts and the margin that is left.
    fn removals_to_lose(
        &self,
        code: &Code,
        class: usize,
        rival: usize,
        mut margin: f32,
    ) -> Option<(Vec<usize>, f32)> {
        let mut leads = Vec::new();
        for entry in &code.entries {
            leads.push((self.lead(code, entry, class, rival), entry.atom));
        }
        leads.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut removed = Vec::new();
        for (lead, atom) in leads {
            margin -= lead;
            removed.push(atom);
            if margin < 0.0 {
                return Some((removed, margin));
            }
        }
        None
    }
}

/// The weights that give this change at this coefficient. An answer that is switched off has none.
pub(crate) fn per_unit(change: Array1<f32>, coefficient: f32) -> Array1<f32> {
    if coefficient == 0.0 { Array1::zeros(change.len()) } else { change / coefficient }
}
