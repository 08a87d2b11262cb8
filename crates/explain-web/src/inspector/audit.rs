//! The audit's findings, and the training pictures that they are about.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use minijinja::{Value, context};

use super::request::Request;
use super::state::{InspectorState, on_own_threads};
use super::thumbnails::locked;
use crate::config::{IgnoredMark, MarkLocation};
use crate::dataset::{Dataset, Examples};
use crate::numeric::middle_of;
use crate::run::Prepared;
use crate::web::{Refusal, Reply};
use crate::{Audit, FoundMark};

const SHOWN_PICTURES: usize = 8;
const SHOWN_LABELS: usize = 24;
const SHOWN_GROUPS: usize = 24;

/// Others wait for the first to make it.
fn once<T>(slot: &Mutex<Option<Arc<T>>>, make: impl FnOnce() -> Reply<T>) -> Reply<Arc<T>> {
    match &mut *locked(slot) {
        Some(made) => Ok(made.clone()),
        empty => Ok(empty.insert(Arc::new(make()?)).clone()),
    }
}

pub(super) fn prepared(state: &InspectorState) -> Reply<Arc<Prepared>> {
    once(&state.prepared, || on_own_threads(|| state.run.prepared(&state.context)))
}

fn audit(state: &InspectorState, prepared: &Prepared) -> Reply<Arc<Audit>> {
    once(&state.audit, || on_own_threads(|| state.run.audit_of(prepared)))
}

pub(super) fn picture_at<'d>(
    dataset: &'d Dataset,
    request: &Request,
) -> Reply<(&'d Examples, usize)> {
    let number: usize = request.value("number")?.ok_or_else(|| Refusal::missing("picture"))?;
    Some(dataset.numbered(number))
        .filter(|(split, row)| *row < split.labels.len())
        .ok_or_else(|| Refusal::missing("picture"))
}

pub(super) fn card(dataset: &Dataset, number: usize) -> Value {
    let (split, row) = dataset.numbered(number);
    context! { number, image => split.names[row], label => dataset.classes.names[split.labels[row]], is_test => number != row, row,
    answers => dataset.labels.as_ref().map(|_| &dataset.classes.names[split.labels[row] / 2 * 2..][..2]) }
}

/// Some of the pictures that show a mark, with where it is.
fn tiles_of(dataset: &Dataset, mark: &IgnoredMark) -> Vec<Value> {
    let (rows, step) =
        (dataset.train.rows_by_name(), mark.places.len().div_ceil(SHOWN_PICTURES).max(1));
    let tile = |place: &MarkLocation| {
        let cells = Vec::from_iter((0..).zip(place.cells()).filter(|(_, is_in)| *is_in));
        let point = middle_of(cells.get(cells.len() / 2)?.0, place.cells.len().isqrt());
        Some(
            context! { card => card(dataset, *rows.get(&*place.image)?), location => context! { text => "the mark", point, map => place.cells, contribution => -1 } },
        )
    };
    mark.places.iter().step_by(step).filter_map(tile).collect()
}

/// The run's fixes that name this picture or concept.
pub(super) fn fixes_about(state: &InspectorState, subject: &str) -> Vec<String> {
    let is_about = |fix: &String| {
        [format!("“{subject}”"), format!("Labels {subject} as ")]
            .iter()
            .any(|part| fix.contains(part))
    };
    state.run.fixes().into_iter().filter(is_about).collect()
}

/// The same as `explain audit --json`.
pub(super) fn findings(state: &InspectorState, _: &Request) -> Reply<Value> {
    let prepared = prepared(state)?;
    Ok(Value::from_serialize(&*audit(state, &prepared)?))
}

pub(super) fn page(state: &InspectorState, request: &Request) -> Reply<Value> {
    let prepared = prepared(state)?;
    let (dataset, audit) = (&prepared.inputs.dataset, audit(state, &prepared)?);
    let names = dataset.train.names.iter().chain(&*dataset.test.names);
    // A picture that is in both splits is shown as a training picture.
    let numbers: HashMap<_, _> = Vec::from_iter(names.zip(0..)).into_iter().rev().collect();
    let card = |name: &String| numbers.get(name).map(|&number| card(dataset, number));
    let mark = |mark: &FoundMark| context! { tiles => tiles_of(dataset, &mark.to_ignore()), ..Value::from_serialize(mark) };
    let ignored = audit.ignored.iter().zip(&state.run.config.fixes.ignore);
    let ignored = ignored.map(|(check, mark)| context! { tiles => tiles_of(dataset, mark), ..Value::from_serialize(check) });
    let doubted = audit.doubted();
    let pages = request.value("more")?.unwrap_or(0_usize).min(1000) + 1;
    let labels = doubted.iter().take(pages * SHOWN_LABELS).map(
        |doubt| context! { card => card(&doubt.image).map(|card| context! { label => doubt.label, ..card }), suggested => doubt.suggested, score => doubt.score },
    );
    let groups = audit.copies.iter().take(pages * SHOWN_GROUPS);
    let copies =
        groups.map(|group| Vec::from_iter(group.iter().take(SHOWN_PICTURES).filter_map(card)));
    Ok(context! {
        marks => Vec::from_iter(audit.marks.iter().map(mark)), ignored => Vec::from_iter(ignored), warnings => audit.warnings, not_checked => audit.not_checked, pages,
        surroundings => audit.surroundings.as_ref().map(|found| context! { sentences => found.in_words(), against => Vec::from_iter(found.against.iter().take(SHOWN_LABELS).filter_map(card)) }),
        labels => Vec::from_iter(labels), doubted => doubted.len(),
        copies => Vec::from_iter(copies), groups => audit.copies.len(), crossing => audit.crossing_copies,
    })
}

pub(super) fn training(state: &InspectorState, request: &Request) -> Reply<Value> {
    let (prepared, label) = (prepared(state)?, request.index("label", &state.run.model.classes)?);
    let (labels, is_single) =
        (&prepared.inputs.dataset.train.labels, prepared.inputs.dataset.labels.is_none());
    let rows = Vec::from_iter((0..labels.len()).filter(|&row| {
        label.map_or(is_single || labels[row] % 2 == 1, |label| labels[row] == label)
    }));
    let (page, pages, shown) = request.page_of(&rows)?;
    let images = Vec::from_iter(shown.iter().map(|&row| card(&prepared.inputs.dataset, row)));
    Ok(context! { count => rows.len(), page, pages, label, images })
}

pub(super) fn training_picture(state: &InspectorState, request: &Request) -> Reply<Value> {
    let prepared = prepared(state)?;
    let dataset = &prepared.inputs.dataset;
    let row = request.required_index("number", &dataset.train.labels)?;
    let look = |edges| on_own_threads(|| state.run.mark_audit(&prepared).in_box(row, edges));
    let (mark, problem) = request.boxes("box")?.pop().map(look).map_or((None, None), |found| {
        found.map_or_else(|refusal| (None, Some(refusal.1)), |mark| (Some(mark), None))
    });
    Ok(context! {
        tiles => mark.as_ref().map(|mark| tiles_of(dataset, &mark.to_ignore())), mark, problem, box => request.text("box"),
        fixes => fixes_about(state, &dataset.train.names[row]), taught_json => serde_json::json!(state.run.config.concepts.taught).to_string(),
        ..card(dataset, row)
    })
}
