//! How well a model predicts, and how far its explanations can be trusted.

use std::cmp::Reverse;

use itertools::Itertools;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::coverage::{RecallCheck, coverages, usual_recall_checks};
use super::outcome::{self, counted};
use super::per_class::{named_share, share_of};
use super::{Baselines, ClassMetrics, Coverage, Outcome, Versus, per_class};
use crate::dataset::Relevance;

use explain_numeric::{best_of, is_better, mean, rng, select, share, share_interval};
use crate::{ConceptContribution, ConceptKind, ConceptQuality, Config, Model};

const CONFIDENCE_BINS: usize = 15;

/// All are measured on the test pictures. Shares run from 0 to 1.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Measures {
    /// The share of right predictions.
    pub accuracy: f64,
    /// Its 95% interval.
    pub accuracy_interval: [f64; 2],
    /// The accuracy of always answering the test pictures' commonest class.
    pub majority_accuracy: Option<f64>,
    /// That class.
    pub majority_class: Option<String>,
    /// Whether the model does better than that by more than chance.
    pub beats_majority: Option<bool>,
    /// The test pictures with a copy or a group among the training pictures. Only a named benchmark counts them.
    pub leaked_images: usize,
    /// The accuracy with them, if there are any.
    pub accuracy_with_leaks: Option<f64>,
    /// The accuracy without them, if there are any and some are left.
    pub accuracy_without_leaks: Option<f64>,
    /// The accuracy when near pictures are kept on one side, if the pictures seem to come in groups that were not declared.
    pub accuracy_apart: Option<f64>,
    /// The groups among the test pictures that count, if any has several.
    pub test_groups: Option<usize>,
    /// The mean of the classes' own accuracies. A run has none if a class has no test picture.
    pub balanced_accuracy: Option<f64>,
    /// The mean length of a code.
    pub mean_concepts: f64,
    /// The share of all named words that are positive and listed for the picture's true class.
    pub concept_precision: Option<f64>,
    /// The share of predictions that change when the concept that contributes most is removed.
    pub top_deletion: f64,
    /// The share of predictions that change when a random one of their concepts is removed.
    pub random_deletion: f64,
    /// The mean gap between confidence and accuracy, over 15 bins of confidence.
    pub calibration_error: f64,
    /// The mean share of an embedding's squared norm that its code leaves out.
    pub unexplained: f64,
    /// The share of pictures that are unlike the training pictures.
    pub unfamiliar: Option<f64>,
    /// The words' share of all contributions to the predicted classes. Only the seen method has it.
    pub named_share: Option<f64>,
    /// The share of pictures that get at least one word. Only the seen method has it.
    pub with_a_word: Option<f64>,
    /// The share of predictions whose logit is mostly bias.
    pub mostly_bias: f64,
    /// Each class's own measures, by label.
    pub classes: Vec<ClassMetrics>,
    /// With several labels, the mean of their average precisions. The accuracies are then of yes-or-no answers.
    pub mean_average_precision: Option<f64>,
    /// How well each taught concept is recognised.
    pub concept_quality: Vec<ConceptQuality>,
    /// The taught concepts' share of all contributions to the predicted classes.
    pub taught_share: Option<f64>,
    /// The accuracy once an expert has corrected 0, 1, 2 and more taught concepts of each picture.
    pub corrected_accuracy: Vec<f64>,
    /// What `predict --max-error` would do, at a few rates.
    pub holding_back: Vec<Coverage>,
    /// What `predict --min-recall` would do.
    pub min_recall: Vec<RecallCheck>,
    /// What the accuracy is compared with.
    #[serde(flatten)]
    pub baselines: Baselines,
    /// How another model does.
    pub versus: Option<Versus>,
}

impl Measures {
    /// All that needs only the model's own predictions.
    pub fn of(
        all: &[Outcome],
        model: &Model,
        relevance: Option<&Relevance>,
        config: &Config,
    ) -> Self {
        let (seed, outcomes) = (config.seed, &select(all, &counted(all, config)));
        let (leaked, clean): (Vec<_>, Vec<_>) = all.iter().partition(|outcome| outcome.why.leaked);
        let sizes = outcomes.iter().map(|outcome| outcome.label).counts();
        let majority = sizes
            .into_iter()
            .map(|(label, size)| (size, Reverse(label)))
            .max()
            .map_or(0, |(_, label)| label.0);
        // With several labels, that answer is no to each.
        let (has_several, quality) = (model.labels().is_some(), model.codebook.taught.quality());
        let is_majority = |outcome: &Outcome| {
            if has_several { outcome.label.is_multiple_of(2) } else { outcome.label == majority }
        };
        let against_majority = outcomes
            .iter()
            .map(|outcome| (outcome.group, [outcome.is_right(), is_majority(outcome)]));
        let groups = outcomes.iter().unique_by(|outcome| outcome.group).count();
        let (whys, mut rng) =
            (|| outcomes.iter().map(|outcome| &outcome.why), rng(seed, "deletion"));
        let (accuracy, classes) = (outcome::accuracy(outcomes), per_class(outcomes, model));
        let codes =
            Vec::from_iter(outcomes.iter().map(|outcome| (outcome.why.code(), outcome.label)));
        let without_top = |outcome: &Outcome| {
            let sizes = Vec::from_iter(outcome.why.concepts.iter().map(|it| (it.contribution, it)));
            changes_without(outcome, best_of(sizes, 1).pop())
        };
        let without_any =
            |outcome: &Outcome| changes_without(outcome, outcome.why.concepts.choose(&mut rng));
        let has_word = whys()
            .map(|why| why.concepts.iter().any(|concept| concept.kind != ConceptKind::Pattern));
        let concept_precision = relevance
            .map(|lists| lists.precision(codes.iter().map(|(code, label)| (code, *label))));
        Self {
            accuracy,
            accuracy_interval: share_interval(
                outcomes.iter().map(|outcome| (outcome.group, outcome.is_right())),
            ),
            majority_accuracy: Some(share(outcomes.iter().map(is_majority))),
            majority_class: Some(if has_several {
                "no".into()
            } else {
                model.classes[majority].clone()
            }),
            beats_majority: Some(is_better(against_majority)),
            leaked_images: leaked.len(),
            accuracy_with_leaks: (!leaked.is_empty()).then(|| outcome::accuracy(all)),
            accuracy_without_leaks: (!leaked.is_empty() && !clean.is_empty())
                .then(|| outcome::accuracy(clean)),
            accuracy_apart: None,
            mean_average_precision: has_several.then(|| {
                mean(classes.iter().skip(1).step_by(2).filter_map(|class| class.average_precision))
            }),
            concept_quality: quality.into(),
            taught_share: (!quality.is_empty())
                .then(|| share_of(outcomes.iter(), &[ConceptKind::Taught])),
            corrected_accuracy: Vec::new(),
            test_groups: (groups * model.rows_per_picture() < outcomes.len()).then_some(groups),
            balanced_accuracy: classes
                .iter()
                .map(|class| class.recall)
                .collect::<Option<Vec<_>>>()
                .map(|all| mean(all.into_iter())),
            min_recall: usual_recall_checks(outcomes, model),
            mean_concepts: mean(whys().map(|why| why.concepts.len() as f64)),
            concept_precision,
            top_deletion: share(outcomes.iter().map(without_top)),
            random_deletion: share(outcomes.iter().map(without_any)),
            calibration_error: calibration_error(outcomes),
            unexplained: mean(whys().filter_map(|why| why.unexplained).map(f64::from)),
            unfamiliar: model
                .novelty
                .as_ref()
                .map(|_| share(whys().map(|why| why.unfamiliar == Some(true)))),
            named_share: model.sees().then(|| named_share(outcomes.iter())),
            with_a_word: model.sees().then(|| share(has_word)),
            mostly_bias: share(whys().map(|why| why.mostly_bias)),
            classes,
            holding_back: coverages(outcomes, &model.abstention),
            baselines: Baselines::with_only(model, accuracy, concept_precision),
            versus: None,
        }
    }
}

fn changes_without(
    Outcome { why, prediction, model, .. }: &Outcome,
    concept: Option<&ConceptContribution>,
) -> bool {
    concept.is_some_and(|concept| {
        let mut logits = model.classifier.logits(&why.code());
        logits.scaled_add(-concept.coefficient, &model.classifier.weights.row(concept.atom));
        model.classifier.decide(&logits) != *prediction
    })
}

fn calibration_error(outcomes: &[Outcome]) -> f64 {
    let mut gaps = [0.0; CONFIDENCE_BINS];
    for outcome in outcomes {
        let bin = (outcome.why.probability * CONFIDENCE_BINS as f32) as usize;
        gaps[bin.min(CONFIDENCE_BINS - 1)] +=
            f64::from(outcome.why.probability) - f64::from(outcome.is_right());
    }
    gaps.map(f64::abs).iter().sum::<f64>() / outcomes.len() as f64
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use explain_model::{Classifier, Code};

    #[test]
    fn measures_equal_a_worked_example() {
        let weights = array![[1.0, -1.0], [-1.0, 1.0], [0.5, -0.5]];
        let model: std::sync::Arc<_> =
            Model::of(Classifier { weights, bias: array![0.0, 0.0], thresholds: Vec::new() })
                .into();
        let examples = [
            (Code::of(&[(1, 1.0), (0, 2.0)]), 0),
            (Code::of(&[(0, 0.5), (2, 1.0)]), 0),
            (Code::of(&[(1, -0.5), (2, 1.0)]), 0),
            (Code::of(&[(0, 1.0)]), 1),
        ];
        let outcomes = examples.map(|(code, label)| {
            Outcome::new(Model::explain_code(&model, &code, Default::default()), label, &model)
        });
        let found =
            Measures::of(&outcomes, &model, Some(&[(0, 0), (0, 1)].into()), &Config::default());
        assert_eq!(
            (found.accuracy, found.balanced_accuracy, found.mean_concepts),
            (0.75, Some(0.5), 1.75)
        );
        assert_eq!((found.concept_precision, found.top_deletion), (Some(3.0 / 7.0), 0.25));
        // Every picture has the logits 1 and -1.
        assert!((found.calibration_error - (1.0 / (1.0 + (-2.0_f64).exp()) - 0.75)).abs() < 1e-6);
    }
}
