//! Lets a user teach a concept by example. The browser keeps the user's answers, and asks the
//! server which pictures to show next.

use explain_run::TaughtConcept;
use itertools::Itertools;
use minijinja::{Value, context};

use super::cards::Card;
use super::request::Request;
use super::state::InspectorState;
use super::sync::on_own_threads;
use super::training;
use crate::http::Reply;

/// The user is asked about this many pictures before the concept is learned again.
const QUESTIONS_PER_ROUND: usize = 8;

/// Lists the training pictures, from which the user picks the first examples.
pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let pictures = training::list(state, request)?;
    Ok(context! { taught_json => training::taught_json(state), ..pictures })
}

/// Learns the concept in the request's body. It returns how well that went, and the pictures that
/// it is least sure of.
pub(super) fn progress(state: &InspectorState, request: &Request) -> Reply<Value> {
    let concept: TaughtConcept = request.json()?;
    let prepared = state.prepared()?;

    let (quality, rows) = on_own_threads(|| prepared.try_teaching(&concept, QUESTIONS_PER_ROUND))?;
    let unsure = rows.into_iter().map(|row| Card::new(prepared.dataset(), row)).collect_vec();

    Ok(context! { quality, unsure })
}
