//! Ranks concepts or classes by a number, for a list with a bar for each.

use std::collections::BTreeMap;

use explain_model::{ConceptContribution, ConceptKind, Model};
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
    /// The subject as a whole is listed among the concepts, but has no page of its own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_whole: bool,
}

/// Returns the `count` largest values, largest first. Each value comes with its index in `texts`.
#[cfg(feature = "inspector")]
pub(crate) fn strongest(
    values: impl IntoIterator<Item = (usize, f32)>,
    texts: &[String],
    count: usize,
) -> Vec<Strength<'_>> {
    let mut scored = Vec::new();
    for (id, value) in values {
        scored.push((value, Strength { id, text: &texts[id], value, is_whole: false }));
    }
    best_of(scored, count)
}

/// Does what [`strongest`] does for a model's concepts, which may include the subject as a whole.
pub(crate) fn strongest_concepts(
    values: impl IntoIterator<Item = (usize, f32)>,
    model: &Model,
    count: usize,
) -> Vec<Strength<'_>> {
    let mut scored = Vec::new();
    for (id, value) in values {
        let is_whole = id == model.whole_atom();
        scored.push((value, Strength { id, text: model.text_of(id), value, is_whole }));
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
        let whole = answer.why.concepts.iter().find(|concept| concept.kind == ConceptKind::Whole);
        let whole = whole.map(|concept| (run.model.whole_atom(), concept));

        for (atom, concept) in answer.shared_concepts().chain(whole) {
            *sums.entry(atom).or_default() += effect(answer, concept);
        }
    }

    let means = sums.into_iter().map(|(atom, sum)| (atom, sum / answer_count));
    strongest_concepts(means, &run.model, count)
}

/// Returns the concepts that contribute most, on average, where the model predicts `class`.
pub(crate) fn main_contributors(run: &Run, class: usize, count: usize) -> Vec<Strength<'_>> {
    let answers = run.trials.all().iter().filter_map(|trial| trial.answer_about(class));
    let predicting = answers.filter(|answer| answer.prediction == class);

    strongest_on_average(run, predicting, |_, concept| concept.contribution, count)
}
