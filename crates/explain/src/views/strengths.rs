//! Concepts or classes ranked by a number.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Model;
use crate::judge::Outcome;
use crate::model::Entry;

/// A concept or a class, with a number to draw as a bar.
#[derive(Serialize)]
pub(crate) struct Strength<'a> {
    pub id: usize,
    pub text: &'a str,
    pub value: f32,
}

/// The `count` largest of `values`, each named by its place in `texts`.
pub(crate) fn strongest(
    values: impl IntoIterator<Item = (usize, f32)>,
    texts: &[String],
    count: usize,
) -> Vec<Strength<'_>> {
    let mut all: Vec<_> =
        values.into_iter().map(|(id, value)| Strength { id, text: &texts[id], value }).collect();
    all.sort_by(|a, b| b.value.total_cmp(&a.value));
    all.truncate(count);
    all
}

/// The concepts with the largest mean `effect` over `outcomes`.
pub(crate) fn strongest_over<'m, 'o>(
    model: &'m Model,
    outcomes: impl Iterator<Item = &'o Outcome>,
    effect: impl Fn(&Outcome, &Entry) -> f32,
    count: usize,
) -> Vec<Strength<'m>> {
    let (mut sums, mut images) = (BTreeMap::<usize, f32>::new(), 0_usize);
    for outcome in outcomes {
        images += 1;
        outcome
            .code
            .entries
            .iter()
            .for_each(|entry| *sums.entry(entry.atom).or_default() += effect(outcome, entry));
    }
    strongest(
        sums.into_iter().map(|(atom, sum)| (atom, sum / images as f32)),
        &model.concepts,
        count,
    )
}

/// The concepts that contribute most, on average, where `class` is predicted.
pub(crate) fn carriers<'m>(
    model: &'m Model,
    class: usize,
    outcomes: &[Outcome],
    count: usize,
) -> Vec<Strength<'m>> {
    let predicted = outcomes.iter().filter(|outcome| outcome.prediction == class);
    strongest_over(
        model,
        predicted,
        |outcome, entry| outcome.contribution(entry, &model.classifier),
        count,
    )
}
