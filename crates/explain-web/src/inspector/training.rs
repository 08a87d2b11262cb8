//! The list of the training pictures, and the page on which one of them is corrected.

use explain_run::FoundMark;
use itertools::Itertools;
use minijinja::{Value, context};

use super::cards::{Card, sightings};
use super::state::InspectorState;
use crate::http::Reply;
use crate::site::request::Request;
use crate::site::sync::on_own_threads;

/// Lists the training pictures, or those of the class that the request gives as `label`.
pub(super) fn list(state: &InspectorState, request: &Request) -> Reply<Value> {
    let prepared = state.prepared()?;
    let dataset = prepared.dataset();

    let label = request.index("label", state.run.model.classes().len())?;
    let mut rows = match label {
        Some(class) => dataset.train.truth.rows_of(class),
        None => (0..dataset.train.len()).collect(),
    };
    // The rows are in the order of the pictures' contents, which means nothing to a reader.
    rows.sort_by_key(|&row| &dataset.train.names[row]);

    let (paging, shown) = request.page_of(&rows)?;
    let images = shown.iter().map(|&row| Card::new(dataset, row)).collect_vec();
    Ok(context! { label, images, ..Value::from_serialize(paging) })
}

/// Shows one training picture. If the request has a `box`, this also looks for the mark within it.
pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let prepared = state.prepared()?;
    let dataset = prepared.dataset();
    let row = request.required_index("number", dataset.train.len())?;

    // A box without a usable mark does not fail the request. The page says what is wrong with it.
    let mut mark = None;
    let mut problem = None;
    if let Some(edges) = request.boxes("box")?.pop() {
        match on_own_threads(|| state.run.mark_in_box(&prepared, row, edges)) {
            Ok(found) => mark = Some(found),
            Err(refusal) => problem = Some(refusal.message),
        }
    }

    Ok(context! {
        box => request.text("box"),
        tiles => mark.as_ref().map(|mark| sightings(dataset, &mark.to_ignore(), mark.edges)),
        effect => mark.as_ref().map(FoundMark::effect),
        mark,
        problem,
        fixes => state.fixes_about(&dataset.train.names[row]),
        taught_json => taught_json(state),
        ..Value::from_serialize(Card::new(dataset, row))
    })
}

/// Returns the concepts that the run was taught in the inspector, for a script to add examples to.
pub(super) fn taught_json(state: &InspectorState) -> String {
    serde_json::json!(state.run.config.concepts.taught).to_string()
}
