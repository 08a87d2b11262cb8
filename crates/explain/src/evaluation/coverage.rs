//! What holding back the unsure predictions would do on the test pictures.

use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::model::Abstention;
use crate::numeric::share;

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
        let kept = Vec::from_iter(
            outcomes.iter().filter(|outcome| !Abstention::needs_review(threshold, &outcome.why)),
        );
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
