//! How well a model predicts, and how far its explanations can be trusted.

use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::classifier::{Classifier, argmax, verdict};
use crate::coding::{Code, Entry};
use crate::inputs::Relevance;
use crate::sampling::rng;

const CONFIDENCE_BINS: usize = 15;

/// The contents of `metrics.json`, all measured on the test images. Shares run from 0 to 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The share of right predictions.
    pub accuracy: f64,
    /// The mean of the classes' own accuracies.
    pub balanced_accuracy: f64,
    /// The mean length of a code.
    pub mean_concepts: f64,
    /// The accuracy of logistic regression on whole embeddings.
    pub linear_probe_accuracy: Option<f64>,
    /// The accuracy of picking the nearest "a photo of a CLASS".
    pub zero_shot_accuracy: Option<f64>,
    /// The accuracy of the same method on as many random atoms.
    pub random_dictionary_accuracy: Option<f64>,
    /// The share of all code entries that are positive and listed for the image's true class.
    pub concept_precision: Option<f64>,
    /// The share of predictions that change when the concept that contributes most is removed.
    pub top_deletion: f64,
    /// The share of predictions that change when a random one of their concepts is removed.
    pub random_deletion: f64,
    /// The mean gap between confidence and accuracy, over 15 bins of confidence.
    pub calibration_error: f64,
    /// The mean share of an embedding's squared norm that its code leaves out.
    pub unexplained: f64,
    /// The images that the model learned from.
    pub train_images: usize,
    /// The images that it was judged on.
    pub test_images: usize,
    /// The training images that the other method and the random dictionary learned from.
    pub baseline_images: Option<usize>,
    /// The training images that the linear probe learned from.
    pub linear_probe_images: Option<usize>,
    /// The share of test images that are unlike the training images.
    pub unfamiliar: f64,
    /// The pictures that could not be read.
    pub skipped: Vec<SkippedImage>,
    /// What makes the accuracy misleading, such as test images that are also training images.
    pub warnings: Vec<String>,
    /// The time that each stage took.
    pub seconds: BTreeMap<&'static str, f64>,
    /// The grounded method and the paper's, one of which is this model.
    pub methods: BTreeMap<&'static str, MethodScore>,
    /// What anchoring did to each concept. Empty when nothing was anchored.
    pub anchors: Vec<ConceptAnchor>,
}

/// How one method does on the same data, concepts and sparsity.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MethodScore {
    /// As [`Metrics::accuracy`].
    pub accuracy: f64,
    /// As [`Metrics::concept_precision`].
    pub concept_precision: Option<f64>,
}

impl MethodScore {
    pub(crate) fn of(outcomes: &[Outcome], relevance: Option<&Relevance>) -> Self {
        Self {
            accuracy: accuracy(outcomes),
            concept_precision: relevance.map(|relevance| concept_precision(outcomes, relevance)),
        }
    }
}

/// A picture that was left out of a run.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SkippedImage {
    /// Its path.
    pub image: String,
    /// Why it could not be read.
    pub problem: String,
}

/// What a concept's word has come to mean.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConceptAnchor {
    /// The concept.
    pub text: String,
    /// The angle by which anchoring moved it from its text.
    pub degrees: f32,
    /// The training images that it moved toward, best match first.
    pub images: Vec<String>,
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0_usize, 0.0), |(count, sum), value| (count + 1, sum + value));
    sum / count.max(1) as f64
}

pub(crate) fn share(flags: impl Iterator<Item = bool>) -> f64 {
    mean(flags.map(f64::from))
}

/// A test image's code and what the classifier made of it.
pub(crate) struct Outcome {
    pub code: Code,
    pub label: usize,
    pub prediction: usize,
    pub probability: f32,
}

impl Outcome {
    pub(crate) fn new(code: Code, label: usize, classifier: &Classifier) -> Self {
        let (prediction, probability) = verdict(classifier.logits(&code).view());
        Self { code, label, prediction, probability }
    }

    pub(crate) fn is_right(&self) -> bool {
        self.label == self.prediction
    }

    pub(crate) fn contribution(&self, entry: &Entry, classifier: &Classifier) -> f32 {
        entry.coefficient * classifier.weights[[entry.atom, self.prediction]]
    }

    fn changes_without(&self, entry: Option<&Entry>, classifier: &Classifier) -> bool {
        entry.is_some_and(|entry| {
            let mut logits = classifier.logits(&self.code);
            logits.scaled_add(-entry.coefficient, &classifier.weights.row(entry.atom));
            argmax(logits.view()) != self.prediction
        })
    }
}

pub(crate) fn accuracy(outcomes: &[Outcome]) -> f64 {
    share(outcomes.iter().map(Outcome::is_right))
}

pub(crate) fn mean_concepts(outcomes: &[Outcome]) -> f64 {
    mean(outcomes.iter().map(|outcome| outcome.code.entries.len() as f64))
}

fn concept_precision(outcomes: &[Outcome], relevance: &Relevance) -> f64 {
    share(outcomes.iter().flat_map(|Outcome { code, label, .. }| {
        code.entries
            .iter()
            .map(|entry| entry.coefficient > 0.0 && relevance.lists(*label, entry.atom))
    }))
}

/// The accuracy on one class's images, if there are any.
pub(crate) fn accuracy_of(class: usize, outcomes: &[Outcome]) -> Option<f64> {
    let mut own = outcomes.iter().filter(|outcome| outcome.label == class).peekable();
    own.peek().is_some().then(|| share(own.map(Outcome::is_right)))
}

fn calibration_error(outcomes: &[Outcome]) -> f64 {
    let mut gaps = [0.0; CONFIDENCE_BINS];
    for outcome in outcomes {
        let bin =
            ((outcome.probability * CONFIDENCE_BINS as f32) as usize).min(CONFIDENCE_BINS - 1);
        gaps[bin] += f64::from(outcome.probability) - f64::from(outcome.is_right());
    }
    gaps.map(f64::abs).iter().sum::<f64>() / outcomes.len() as f64
}

impl Metrics {
    /// The measures that need only the model's own predictions.
    pub(crate) fn measure(
        outcomes: &[Outcome],
        classifier: &Classifier,
        relevance: Option<&Relevance>,
        seed: u64,
    ) -> Self {
        let mut rng = rng(seed, "deletion");
        let without_top = |outcome: &Outcome| {
            let size = |entry| outcome.contribution(entry, classifier);
            outcome.changes_without(
                outcome.code.entries.iter().max_by(|a, b| size(a).total_cmp(&size(b))),
                classifier,
            )
        };
        Self {
            accuracy: accuracy(outcomes),
            balanced_accuracy: mean(
                (0..classifier.bias.len()).filter_map(|class| accuracy_of(class, outcomes)),
            ),
            mean_concepts: mean_concepts(outcomes),
            concept_precision: relevance.map(|relevance| concept_precision(outcomes, relevance)),
            top_deletion: share(outcomes.iter().map(without_top)),
            random_deletion: share(
                outcomes
                    .iter()
                    .map(|o| o.changes_without(o.code.entries.choose(&mut rng), classifier)),
            ),
            calibration_error: calibration_error(outcomes),
            unexplained: mean(outcomes.iter().map(|outcome| outcome.code.unexplained.into())),
            test_images: outcomes.len(),
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn measures_equal_a_worked_example() {
        let classifier = Classifier {
            weights: array![[1.0, -1.0], [-1.0, 1.0], [0.5, -0.5]],
            bias: array![0.0, 0.0],
        };
        let examples = [
            (Code::of(&[(1, 1.0), (0, 2.0)]), 0),
            (Code::of(&[(0, 0.5), (2, 1.0)]), 0),
            (Code::of(&[(1, -0.5), (2, 1.0)]), 0),
            (Code::of(&[(0, 1.0)]), 1),
        ];
        let outcomes = examples.map(|(code, label)| Outcome::new(code, label, &classifier));
        let metrics = Metrics::measure(&outcomes, &classifier, Some(&[(0, 0), (0, 1)].into()), 0);
        assert_eq!(
            (metrics.accuracy, metrics.balanced_accuracy, metrics.mean_concepts),
            (0.75, 0.5, 1.75)
        );
        assert_eq!((metrics.concept_precision, metrics.top_deletion), (Some(3.0 / 7.0), 0.25));
        // Every image has the logits 1 and -1.
        assert!((metrics.calibration_error - (1.0 / (1.0 + (-2.0_f64).exp()) - 0.75)).abs() < 1e-6);
    }
}
