//! Teaching a concept by example. The browser keeps the answers, and asks what to judge next.

use minijinja::{Value, context};

use super::audit::{card, prepared, training};
use super::request::Request;
use super::state::{InspectorState, on_own_threads};
use crate::web::{Refusal, Reply};

const ASKED_PICTURES: usize = 8;

pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    Ok(
        context! { taught_json => serde_json::json!(state.run.config.concepts.taught).to_string(), ..training(state, request)? },
    )
}

/// How well the concept in the request is learned so far, and the pictures that it is least sure of.
pub(super) fn progress(state: &InspectorState, request: &Request) -> Reply<Value> {
    let (concept, prepared) =
        (serde_json::from_slice(&request.body).map_err(Refusal::wrong)?, prepared(state)?);
    let (inputs, dataset) = (&prepared.inputs, &prepared.inputs.dataset);
    let (quality, rows) = on_own_threads(|| {
        Ok(inputs.lesson(&concept)?.progress(&inputs.training_set(&dataset.train), ASKED_PICTURES))
    })?;
    Ok(
        context! { quality, unsure => Vec::from_iter(rows.into_iter().map(|row| card(dataset, row))) },
    )
}
