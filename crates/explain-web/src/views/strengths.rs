//! Ranks concepts or classes by a number, for a list with a bar for each.

use std::collections::BTreeMap;

use explain_model::ConceptContribution;
use explain_numeric::best_of;
use explain_run::{Answer, Run};
use serde::Serialize;

/// A concept or a class, with the number that its bar shows.
#[derive(Serialize)]
pub(crate) struct Strength<'a> {
    /// This is its index among the concepts or the classes.
    pub id: usize,
    pub text: &'a str,
    pub value: f32,
}

/// Returns the `count` largest values, largest first. Each value comes with its index in `texts`.
pub(crate) fn strongest(
    values: impl IntoIterator<Item = (usize, f32)>,
    texts: &[String],
    count: usize,
) -> Vec<Strength<'_>> {
    let mut scored = Vec::new();
    for (id, value) in values {
        scored.push((value, Strength { id, text: &texts[id], value }));
    }
    best_of(scored, count)
}

/// Returns the run's concepts that have the largest mean `effect` over some answers. A concept
/// counts as 0 in an answer that lacks it.
pub(crate) fn strongest_on_average<'a>(
    run: &'a Run,
    answers: impl Iterator<Item = Answer<'a>>,
    effect: impl Fn(Answer, &ConceptContribution) -> f32,
    count: usize,
) -> Vec<Strength<'a>> {
    let mut sums = BTreeMap::<usize, f32>::new();
    let mut answer_count = 0.0;

    for answer in answers {
        answer_count += 1.0;
        for (atom, concept) in answer.shared_concepts() {
            *sums.entry(atom).or_default() += effect(answer, concept);
        }
    }

    let means = sums.into_iter().map(|(atom, sum)| (atom, sum / answer_count));
    strongest(means, run.model.concepts(), count)
}

/// Returns the concepts that contribute most, on average, where the model predicts `class`.
pub(crate) fn main_contributors(run: &Run, class: usize, count: usize) -> Vec<Strength<'_>> {
    let answers = run.trials.all().iter().map(|trial| trial.answer_about(class));
    let predicting = answers.filter(|answer| answer.prediction == class);

    strongest_on_average(run, predicting, |_, concept| concept.contribution, count)
}
