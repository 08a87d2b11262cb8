//! What holding back the unsure predictions would do on the test pictures.

use serde::{Deserialize, Serialize};

use super::predictions::Predictions;
use crate::model::HoldBack;
use crate::numeric::averages::share;

const RATES: [f64; 5] = [0.005, 0.01, 0.02, 0.05, 0.1];

/// What one rate for `predict --max-error` gives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldBack {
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
pub(super) fn holding_back(tests: &Predictions, hold_back: &HoldBack) -> Vec<HeldBack> {
    let row = |max_error| {
        let threshold = hold_back.threshold(max_error);
        let pairs = tests.outcomes.iter().zip(&tests.novelty);
        let kept = Vec::from_iter(pairs.filter(|(outcome, novelty)| {
            !HoldBack::marks(threshold, outcome.probability, novelty.unfamiliar)
        }));
        HeldBack {
            max_error,
            threshold,
            coverage: kept.len() as f64 / tests.outcomes.len().max(1) as f64,
            error: (!kept.is_empty())
                .then(|| share(kept.iter().map(|(outcome, _)| !outcome.is_right()))),
        }
    };
    RATES.into_iter().filter(|_| hold_back.pictures() > 0).map(row).collect()
}
