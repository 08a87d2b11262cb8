//! Concepts or classes ranked by a number.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::evaluation::Outcome;
use crate::numeric::best_of;
use crate::{ConceptContribution, Run};

/// A concept or a class, with a number to draw as a bar.
#[derive(Serialize)]
pub(crate) struct Strength<'a> {
    pub id: usize,
    pub text: &'a str,
    pub value: f32,
}

/// The `count` largest of `values`, each named by its index in `texts`.
pub(crate) fn strongest(
    values: impl IntoIterator<Item = (usize, f32)>,
    texts: &[String],
    count: usize,
) -> Vec<Strength<'_>> {
    let named = |(id, value)| (value, Strength { id, text: &texts[id], value });
    best_of(values.into_iter().map(named).collect(), count)
}

/// The concepts with the largest mean `effect` over the outcomes that `is_wanted` picks.
pub(crate) fn strongest_over(
    run: &Run,
    is_wanted: impl Fn(&Outcome) -> bool,
    effect: impl Fn(&Outcome, &ConceptContribution) -> f32,
    count: usize,
) -> Vec<Strength<'_>> {
    let (mut sums, mut images) = (BTreeMap::<usize, f32>::new(), 0.0);
    for outcome in run.outcomes.iter().filter(|outcome| is_wanted(outcome)) {
        images += 1.0;
        for concept in outcome.shared_concepts() {
            *sums.entry(concept.atom).or_default() += effect(outcome, concept);
        }
    }
    strongest(sums.into_iter().map(|(atom, sum)| (atom, sum / images)), &run.model.concepts, count)
}

/// The concepts that contribute most, on average, where `class` is predicted.
pub(crate) fn carriers(run: &Run, class: usize, count: usize) -> Vec<Strength<'_>> {
    let is_predicted = |outcome: &Outcome| outcome.prediction == class;
    strongest_over(run, is_predicted, |_, concept| concept.contribution, count)
}
