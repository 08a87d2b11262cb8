//! An explanation in one sentence.

use itertools::Itertools;

use super::templates::chance;
use crate::{ConceptContribution, Explanation};

/// The fewest reasons that make this share of all that speaks for the prediction, up to a few.
const MOSTLY: f32 = 0.5;
const MOST_REASONS: usize = 3;
/// A smaller objection, as a share of that, is not worth a mention.
const LEAST_OBJECTION: f32 = 0.05;

/// What it is, how sure, mostly because of what, and what speaks against.
pub(crate) fn sentence(why: &Explanation) -> String {
    let named = |part: &ConceptContribution| {
        if part.pattern.is_some() { part.text.clone() } else { format!("“{}”", part.text) }
    };
    let parts = why
        .concepts
        .iter()
        .sorted_by(|a, b| b.contribution.total_cmp(&a.contribution))
        .collect_vec();
    let (total, mut said): (f32, f32) =
        (parts.iter().map(|part| part.contribution.max(0.0)).sum(), 0.0);
    let reasons = parts.iter().take(MOST_REASONS).take_while(|part| {
        said += part.contribution;
        said - part.contribution < MOSTLY * total
    });
    let reasons = reasons.map(|part| named(part)).join(" and ");
    let cause = if why.mostly_bias || reasons.is_empty() {
        "its head start (the bias), and little that is in the picture"
    } else {
        &reasons
    };
    let objection = parts.last().filter(|part| part.contribution < -LEAST_OBJECTION * total);
    let objection = objection.map_or("Nothing much speaks against it.".into(), |part| {
        format!("Against it speaks {}.", named(part))
    });
    format!(
        "The model says {}, and is {} sure, mostly because of {cause}. {objection}",
        why.prediction,
        chance(why.probability.into())
    )
}
