//! The list of the classes, and the page of one class.

use explain_model::ConceptContribution;
use explain_run::{Answer, Run};
use itertools::Itertools;
use minijinja::{Value, context};

use super::state::InspectorState;
use super::tiles::{all_pictures, tiles};
use crate::http::Reply;
use crate::site::request::Request;
use crate::views::confusion::Confusion;
use crate::views::strengths::{main_contributors, strongest, strongest_on_average};

const LISTED_CONCEPTS: usize = 8;
const SHOWN_MISTAKES: usize = 8;

pub(super) fn list(state: &InspectorState, _: &Request) -> Reply<Value> {
    let run = &state.run;
    let recalls = run.metrics.measures.classes.iter().map(|class| class.recall);

    Ok(context! {
        confusion => Confusion::of(&run.trials.counted(), run.model.task()),
        accuracies => recalls.collect_vec(),
    })
}

pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let run = &state.run;
    let class = request.required_index("class", run.model.classes().len())?;

    let head = run.model.head_of(class);
    let measures = &run.metrics.measures.classes[class];
    let weights = head.weights_for(class).into_iter().copied().enumerate();
    let weights = weights.filter(|&(atom, _)| !run.model.is_set_aside(atom));

    Ok(context! {
        id => class,
        bias => head.bias(class),
        accuracy => measures.recall,
        named_share => measures.named_share,
        carriers => main_contributors(run, class, LISTED_CONCEPTS),
        weights => strongest(weights, run.model.concepts(), LISTED_CONCEPTS),
        missed => mistakes(run, class, |answer| answer.label == class),
        claimed => mistakes(run, class, |answer| answer.prediction == class),
    })
}

/// Describes some wrong answers of a class's head: a few pictures, and the concepts to blame.
fn mistakes(run: &Run, class: usize, is_wanted: impl Fn(Answer) -> bool) -> Value {
    let head = run.model.task().head_of(class);

    let mut pictures = all_pictures(run, Some(head));
    pictures
        .retain(|listed| !listed.is_right() && listed.trial.answer(head).is_some_and(&is_wanted));

    let answers = pictures.iter().filter_map(|listed| listed.trial.answer(head));
    let mut concepts = strongest_on_average(run, answers, blame, LISTED_CONCEPTS);
    concepts.retain(|concept| concept.value > 0.0);

    context! {
        count => pictures.len(),
        concepts,
        images => tiles(&pictures, SHOWN_MISTAKES, None),
    }
}

/// Measures how much a concept favoured the wrong class over the true one.
fn blame(answer: Answer, concept: &ConceptContribution) -> f32 {
    answer.head().lead(&answer.why.code(), &concept.entry(), answer.prediction, answer.label)
}
