//! How well a model predicts, and how far its explanations can be trusted.

use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use serde::{Deserialize, Deserializer, Serialize};

use super::contents::Contents;
use super::holding_back::{HeldBack, holding_back};
use super::outcome::{Outcome, accuracy, accuracy_of, mean_concepts};
use super::per_class::{ClassMetrics, per_class};
use super::predictions::Predictions;
use super::versus::Versus;
use crate::Model;
use crate::gather::{Relevance, SkippedImage};
use crate::model::{Classifier, Clock, MethodName};
use crate::numeric::averages::{mean, share};
use crate::numeric::chance::wilson;
use crate::numeric::sampling::rng;

const CONFIDENCE_BINS: usize = 15;

/// The contents of `metrics.json`, all measured on the test images. Shares run from 0 to 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The share of right predictions.
    pub accuracy: f64,
    /// Wilson's 95% interval for it.
    #[serde(default)]
    pub accuracy_interval: [f64; 2],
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
    /// The share of all named words that are positive and listed for the image's true class.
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
    #[serde(deserialize_with = "by_known_name")]
    pub seconds: BTreeMap<&'static str, f64>,
    /// Each method that could be run on the data, one of which is this model.
    #[serde(deserialize_with = "by_known_name")]
    pub methods: BTreeMap<&'static str, MethodScore>,
    /// The words' share of all contributions to the predicted classes. Only the seen method has it.
    pub named_share: Option<f64>,
    /// The share of pictures that get at least one word. Only the seen method has it.
    pub with_a_word: Option<f64>,
    /// The share of predictions whose logit is mostly bias.
    #[serde(default)]
    pub mostly_bias: f64,
    /// Each class's own measures, by label.
    #[serde(default)]
    pub classes: Vec<ClassMetrics>,
    /// Words of the general vocabulary that are seen in the training pictures, when the list explains little.
    #[serde(default)]
    pub suggested_words: Vec<String>,
    /// What a quick audit found.
    pub audit: Option<AuditSummary>,
    pub(crate) contents: Option<Contents>,
    /// What `predict --max-error` would do, at a few rates.
    #[serde(default)]
    pub holding_back: Vec<HeldBack>,
    /// The model's [hash](Model::hash).
    pub model_hash: Option<String>,
    /// Whether a model that was trained before was only judged here. The next three belong to that.
    #[serde(default)]
    pub is_evaluation: bool,
    /// The pictures of each label that the model does not know. They count in no other measure.
    #[serde(default)]
    pub unknown_labels: BTreeMap<String, usize>,
    /// The pictures that the model was trained on.
    #[serde(default)]
    pub trained_on: Vec<String>,
    /// How another model does.
    pub versus: Option<Versus>,
    /// Where the run was saved, so that its paths can be followed after a move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) saved_in: Option<String>,
    /// Where its config was, if it was repeated in its own folder since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) config_saved_in: Option<String>,
    /// What anchoring did to each concept, and each pattern's examples. Empty when there are neither.
    pub anchors: Vec<ConceptAnchor>,
}

/// Reads a table of stages or of methods, less any that a later version added.
fn by_known_name<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<BTreeMap<&'static str, T>, D::Error> {
    let mut found = BTreeMap::<String, T>::deserialize(deserializer)?;
    let names = Clock::STAGES.into_iter().chain(MethodName::ALL.map(MethodName::name));
    Ok(names.filter_map(|name| Some((name, found.remove(name)?))).collect())
}

/// The gist of an audit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditSummary {
    /// The classes with a strong candidate for a mark, if the run has regions to look in.
    pub marked_classes: Option<Vec<String>>,
    /// The training pictures whose held-out prediction is not their label.
    pub doubted_labels: usize,
    /// The groups of near-copies across splits or classes, if they were looked for.
    pub crossing_copies: Option<usize>,
}

/// How one method does on the same data, concepts and sparsity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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

fn concept_precision(outcomes: &[Outcome], relevance: &Relevance) -> f64 {
    share(outcomes.iter().flat_map(|Outcome { code, label, .. }| {
        code.entries
            .iter()
            .filter(|entry| relevance.is_word(entry.atom))
            .map(|entry| entry.coefficient > 0.0 && relevance.lists(*label, entry.atom))
    }))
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
        tests: &Predictions,
        model: &Model,
        relevance: Option<&Relevance>,
        seed: u64,
    ) -> Self {
        Self {
            classes: per_class(&tests.outcomes, &model.classes),
            holding_back: holding_back(tests, &model.hold_back),
            model_hash: Some(model.hash()),
            unfamiliar: share(tests.novelty.iter().map(|own| own.unfamiliar == Some(true))),
            ..Self::of_outcomes(&tests.outcomes, &model.classifier, relevance, seed)
        }
    }

    fn of_outcomes(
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
            mostly_bias: share(
                outcomes.iter().map(|outcome| classifier.is_mostly_bias(&outcome.code)),
            ),
            test_images: outcomes.len(),
            accuracy_interval: wilson(accuracy(outcomes), outcomes.len()),
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::model::Code;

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
        let metrics =
            Metrics::of_outcomes(&outcomes, &classifier, Some(&[(0, 0), (0, 1)].into()), 0);
        assert_eq!(
            (metrics.accuracy, metrics.balanced_accuracy, metrics.mean_concepts),
            (0.75, 0.5, 1.75)
        );
        assert_eq!((metrics.concept_precision, metrics.top_deletion), (Some(3.0 / 7.0), 0.25));
        // Every image has the logits 1 and -1.
        assert!((metrics.calibration_error - (1.0 / (1.0 + (-2.0_f64).exp()) - 0.75)).abs() < 1e-6);
    }
}
