//! Each class's own measures.

use serde::{Deserialize, Serialize};

use super::outcome::Outcome;
use crate::numeric::chance::wilson;

/// The measures on one class's test pictures. One that would divide by zero is absent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ClassMetrics {
    /// The class.
    pub name: String,
    /// Its test pictures.
    pub support: usize,
    /// The share of the pictures taken for it that are of it.
    pub precision: Option<f64>,
    /// The share of its pictures that are taken for it.
    pub recall: Option<f64>,
    /// The harmonic mean of those two.
    pub f1: Option<f64>,
    /// Wilson's 95% interval for the recall.
    pub recall_interval: Option<[f64; 2]>,
    /// As [`Metrics::named_share`](crate::Metrics::named_share).
    pub named_share: Option<f64>,
}

pub(super) fn per_class(outcomes: &[Outcome], classes: &[String]) -> Vec<ClassMetrics> {
    let mut counts = vec![[0_usize; 3]; classes.len()];
    for outcome in outcomes {
        counts[outcome.label][0] += 1;
        counts[outcome.prediction][1] += 1;
        counts[outcome.label][2] += usize::from(outcome.is_right());
    }
    let ratio = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
    let measures = |(name, [support, claimed, right]): (&String, [usize; 3])| ClassMetrics {
        name: name.clone(),
        support,
        precision: ratio(right, claimed),
        recall: ratio(right, support),
        f1: ratio(2 * right, support + claimed),
        recall_interval: ratio(right, support).map(|recall| wilson(recall, support)),
        named_share: None,
    };
    classes.iter().zip(counts).map(measures).collect()
}
