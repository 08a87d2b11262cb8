//! What sending the unsure predictions to review would do on the test pictures.

use std::collections::HashMap;

use explain_model::{Abstention, Model};
use explain_numeric::share;
use serde::{Deserialize, Serialize};

use super::trial::Trial;

/// A run tries these values of `--max-error`.
const TRIED_ERROR_RATES: [f64; 5] = [0.005, 0.01, 0.02, 0.05, 0.1];
/// A run tries this value of `--min-recall` on each class.
const TRIED_RECALL: f64 = 0.9;
/// It does so only if it has at most this many classes.
const MAX_TRIED_CLASSES: usize = 20;

/// What one rate for `predict --max-error` gives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// The rate that is asked for.
    pub max_error: f64,
    /// The confidence under which a picture goes to review, if the training pictures support the
    /// rate.
    pub threshold: Option<f32>,
    /// The share of the test pictures that do not go to review.
    pub coverage: f64,
    /// The share of those that are wrong, if there are any.
    pub error: Option<f64>,
}

/// What `--min-recall` gives for one class.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecallCheck {
    /// The class.
    pub class: String,
    /// The recall that is asked for.
    pub min_recall: f64,
    /// Whether the training pictures support that recall. If they do not, every picture that is not
    /// predicted as the class goes to review.
    pub supported: bool,
    /// The share of the class's test pictures that are predicted as it or go to review, if it has
    /// any.
    pub caught: Option<f64>,
    /// The share of all test pictures that go to review for its sake.
    pub marked: f64,
}

/// Tries a few error rates. A model that kept no held-out predictions has none to try.
pub(super) fn coverages(trials: &[&Trial], model: &Model) -> Vec<Coverage> {
    if model.abstention().pictures() == 0 {
        return Vec::new();
    }
    TRIED_ERROR_RATES.into_iter().map(|rate| Coverage::of(trials, model, rate)).collect()
}

/// Tries a usual recall on each class.
pub(super) fn usual_recall_checks(trials: &[&Trial], model: &Model) -> Vec<RecallCheck> {
    let mut classes = model.task().named_classes();
    if classes.len() > MAX_TRIED_CLASSES {
        return Vec::new();
    }

    classes.retain(|&class| model.abstention().pictures_of(class).is_some());
    classes.into_iter().map(|class| RecallCheck::of(trials, model, class, TRIED_RECALL)).collect()
}

impl Coverage {
    pub(crate) fn of(trials: &[&Trial], model: &Model, max_error: f64) -> Self {
        // Each fold's model has a threshold of its own.
        let mut threshold_by_fold = HashMap::new();
        let mut mistakes = Vec::new();
        for trial in trials {
            let find_threshold = || trial.model.abstention().threshold(max_error);
            let threshold = *threshold_by_fold.entry(trial.why.fold).or_insert_with(find_threshold);
            if !Abstention::needs_review(threshold, &trial.why) {
                mistakes.push(!trial.is_right());
            }
        }

        Self {
            max_error,
            threshold: model.abstention().threshold(max_error),
            coverage: mistakes.len() as f64 / trials.len().max(1) as f64,
            error: (!mistakes.is_empty()).then(|| share(mistakes.into_iter())),
        }
    }
}

impl RecallCheck {
    pub(crate) fn of(trials: &[&Trial], model: &Model, class: usize, min_recall: f64) -> Self {
        let mut marked = Vec::new();
        let mut caught = Vec::new();
        for trial in trials {
            let is_marked = trial.model.might_miss(class, min_recall, &trial.why);
            marked.push(is_marked);

            if let Some(answer) = trial.answer_about(class).filter(|it| it.label == class) {
                caught.push(answer.is_right() || is_marked);
            }
        }

        Self {
            class: model.classes()[class].clone(),
            min_recall,
            supported: model.abstention().recall_threshold(class, min_recall).is_some(),
            caught: (!caught.is_empty()).then(|| share(caught.into_iter())),
            marked: share(marked.into_iter()),
        }
    }
}
