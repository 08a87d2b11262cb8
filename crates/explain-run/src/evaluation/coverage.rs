//! What holding back the unsure predictions would do on the test pictures.

use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::Model;
use explain_model::Abstention;
use explain_numeric::share;

/// A run with at most this many classes tries this recall on each.
const MOST_CLASSES: usize = 20;
const USUAL_RECALL: f64 = 0.9;
const RATES: [f64; 5] = [0.005, 0.01, 0.02, 0.05, 0.1];

/// What one rate for `predict --max-error` gives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// The rate that is asked for.
    pub max_error: f64,
    /// The probability under which a picture is for review, if the training pictures support the rate.
    pub threshold: Option<f32>,
    /// The share of test pictures that are not for review.
    pub coverage: f64,
    /// The share of those that are wrong, if there are any.
    pub error: Option<f64>,
}

/// Empty for a model that kept no held-out predictions.
pub(super) fn coverages(outcomes: &[Outcome], abstention: &Abstention) -> Vec<Coverage> {
    let row = |max_error| {
        let threshold = abstention.threshold(max_error);
        let kept = Vec::from_iter(outcomes.iter().filter(|outcome| {
            !Abstention::needs_review(
                outcome
                    .why
                    .fold
                    .map_or(threshold, |_| outcome.model.abstention.threshold(max_error)),
                &outcome.why,
            )
        }));
        let error =
            (!kept.is_empty()).then(|| share(kept.iter().map(|outcome| !outcome.is_right())));
        Coverage {
            max_error,
            threshold,
            coverage: kept.len() as f64 / outcomes.len().max(1) as f64,
            error,
        }
    };
    RATES.into_iter().filter(|_| abstention.pictures() > 0).map(row).collect()
}

/// What `--min-recall` gives for one class.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecallCheck {
    /// The class.
    pub class: String,
    /// The recall that is asked for.
    pub min_recall: f64,
    /// Whether the training pictures support it. If not, all that is taken for another class is marked.
    pub supported: bool,
    /// The share of its test pictures that are predicted so or marked, if it has any.
    pub caught: Option<f64>,
    /// The share of all test pictures that are marked for its sake.
    pub marked: f64,
}

impl RecallCheck {
    pub fn of(
        outcomes: &[Outcome],
        model: &Model,
        asked @ (class, min_recall): (usize, f64),
    ) -> Self {
        let is_marked = |Outcome { why, model, .. }: &Outcome| {
            model.might_miss(asked, why, model.probabilities(why)[class])
        };
        let members = outcomes.iter().filter(|outcome| outcome.label == class);
        let caught = members
            .clone()
            .next()
            .map(|_| share(members.map(|outcome| outcome.is_right() || is_marked(outcome))));
        let supported = model.abstention.recall_threshold(class, min_recall).is_some();
        Self {
            class: model.classes[class].clone(),
            min_recall,
            supported,
            caught,
            marked: share(outcomes.iter().map(is_marked)),
        }
    }
}

pub(super) fn usual_recall_checks(outcomes: &[Outcome], model: &Model) -> Vec<RecallCheck> {
    let classes = (0..model.classes.len()).filter(|&class| {
        model.classes.len() <= MOST_CLASSES
            && model.preprocessing.labels.is_none()
            && model.abstention.pictures_of(class).is_some()
    });
    classes.map(|class| RecallCheck::of(outcomes, model, (class, USUAL_RECALL))).collect()
}
