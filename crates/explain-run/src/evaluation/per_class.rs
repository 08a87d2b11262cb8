//! Each class's own measures.

use serde::{Deserialize, Serialize};

use super::Outcome;

use explain_numeric::{Ranking, parallel, share_interval};
use crate::{ConceptKind, Model};

/// The rankings are of a sample, if there are more pictures times classes than this.
const RANKED_CELLS: usize = 10_000_000;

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
    /// The 95% interval for the recall.
    pub recall_interval: Option<[f64; 2]>,
    /// How often one of its pictures gives it a higher probability than another picture does.
    pub auroc: Option<f64>,
    /// The area under its precision-recall curve.
    pub average_precision: Option<f64>,
    /// That curve: the best precision at a recall of 5%, of 10%, and so on.
    pub precisions: Vec<f32>,
    /// As [`Measures::named_share`](crate::Measures::named_share).
    pub named_share: Option<f64>,
}

/// The words' contributions to the predicted classes, over those of words and patterns together.
pub(super) fn named_share<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> f64 {
    share_of(outcomes, &[ConceptKind::Word, ConceptKind::Taught])
}

pub(super) fn share_of<'a>(
    outcomes: impl Iterator<Item = &'a Outcome>,
    kinds: &[ConceptKind],
) -> f64 {
    let (mut named, mut all) = (0.0, 0.0);
    for concept in
        outcomes.filter(|outcome| !outcome.is_plain_no()).flat_map(|outcome| &outcome.why.concepts)
    {
        all += f64::from(concept.contribution);
        named += f64::from(concept.contribution) * f64::from(kinds.contains(&concept.kind));
    }
    if all > 0.0 { (named / all).clamp(0.0, 1.0) } else { 0.0 }
}

pub fn per_class(outcomes: &[Outcome], model: &Model) -> Vec<ClassMetrics> {
    let (mut members, mut claims) =
        (vec![Vec::new(); model.classes.len()], vec![0; model.classes.len()]);
    for outcome in outcomes {
        members[outcome.label].push(outcome);
        claims[outcome.prediction] += 1;
    }
    let ratio = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
    // A step that the labels divide would meet only some of them.
    let step = (outcomes.len() * claims.len()).div_ceil(RANKED_CELLS).max(1);
    let sample = outcomes.chunks(model.rows_per_picture()).step_by(step).flatten();
    let chances =
        parallel::map(sample, |outcome| (outcome.model.probabilities(&outcome.why), outcome.label));
    let measures = |(class, (members, claimed)): (usize, (Vec<&Outcome>, usize))| {
        let ranking = Ranking::of(
            chances
                .iter()
                .filter(|(_, label)| model.preprocessing.labels.is_none() || label / 2 == class / 2)
                .map(|(all, label)| (all[class], *label == class)),
        );
        let (support, right) =
            (members.len(), members.iter().filter(|outcome| outcome.is_right()).count());
        ClassMetrics {
            name: model.classes[class].clone(),
            support,
            precision: ratio(right, claimed),
            recall: ratio(right, support),
            f1: ratio(2 * right, support + claimed),
            recall_interval: (support > 0).then(|| {
                share_interval(members.iter().map(|outcome| (outcome.group, outcome.is_right())))
            }),
            auroc: ranking.as_ref().map(|ranking| ranking.auroc),
            average_precision: ranking.as_ref().map(|ranking| ranking.average_precision),
            precisions: ranking.map(|ranking| ranking.precisions).unwrap_or_default(),
            named_share: (model.sees() && support > 0).then(|| named_share(members.into_iter())),
        }
    };
    parallel::map(members.into_iter().zip(claims).enumerate(), measures)
}
