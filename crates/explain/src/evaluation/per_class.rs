//! Each class's own measures.

use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::numeric::wilson;
use crate::{ConceptKind, Model};

/// The measures on one class's test pictures. One that would divide by zero is absent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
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
    /// As [`Measures::named_share`](crate::Measures::named_share).
    pub named_share: Option<f64>,
}

/// The words' contributions to the predicted classes, over those of words and patterns together.
pub(super) fn named_share<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> f64 {
    let (mut named, mut all) = (0.0, 0.0);
    for concept in outcomes.flat_map(|outcome| &outcome.why.concepts) {
        all += f64::from(concept.contribution);
        named += f64::from(concept.contribution) * f64::from(concept.kind != ConceptKind::Pattern);
    }
    if all > 0.0 { (named / all).clamp(0.0, 1.0) } else { 0.0 }
}

pub(crate) fn per_class(outcomes: &[Outcome], model: &Model) -> Vec<ClassMetrics> {
    let (mut members, mut claims) =
        (vec![Vec::new(); model.classes.len()], vec![0; model.classes.len()]);
    for outcome in outcomes {
        members[outcome.label].push(outcome);
        claims[outcome.prediction] += 1;
    }
    let ratio = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
    let measures = |((name, members), claimed): ((&String, Vec<&Outcome>), usize)| {
        let (support, right) =
            (members.len(), members.iter().filter(|outcome| outcome.is_right()).count());
        ClassMetrics {
            name: name.clone(),
            support,
            precision: ratio(right, claimed),
            recall: ratio(right, support),
            f1: ratio(2 * right, support + claimed),
            recall_interval: ratio(right, support).map(|recall| wilson(recall, support)),
            named_share: (model.sees() && support > 0).then(|| named_share(members.into_iter())),
        }
    };
    model.classes.iter().zip(members).zip(claims).map(measures).collect()
}
