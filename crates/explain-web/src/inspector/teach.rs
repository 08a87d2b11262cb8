//! Lets a user teach a concept by example. The browser keeps the user's answers, and asks the
//! server which pictures to show next.

use explain_run::TaughtConcept;
use itertools::Itertools;
use minijinja::{Value, context};

use super::cards::Card;
use super::state::InspectorState;
use super::training;
use crate::http::Reply;
use crate::site::request::Request;
use crate::site::sync::on_own_threads;

/// The user is asked about this many pictures before the concept is learned again.
const QUESTIONS_PER_ROUND: usize = 8;

/// Lists the training pictures, from which the user picks the first examples.
pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let pictures = training::list(state, request)?;
    Ok(context! { taught_json => training::taught_json(state), ..pictures })
}

/// Learns the concept in the request's body. It returns how well that went, and the pictures to
/// ask about next. The request's `skipped` says how many pictures the user will pass over.
pub(super) fn progress(state: &InspectorState, request: &Request) -> Reply<Value> {
    let concept: TaughtConcept = request.json()?;
    let prepared = state.prepared()?;

    // The skipped pictures may all be of one kind, random or unsure, and those kinds take turns.
    let skipped = request.value::<usize>("skipped")?.unwrap_or(0);
    let count = QUESTIONS_PER_ROUND + 2 * skipped.min(prepared.dataset().train.len());

    let (quality, rows) = on_own_threads(|| prepared.try_teaching(&concept, count))?;
    let unsure = rows.into_iter().map(|row| Card::new(prepared.dataset(), row)).collect_vec();

    Ok(context! { quality, unsure, round => QUESTIONS_PER_ROUND })
}
