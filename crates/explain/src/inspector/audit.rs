//! The audit's findings, and the training pictures that they are about.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use minijinja::{Value, context};

use super::request::Request;
use super::state::{InspectorState, on_own_threads};
use super::thumbnails::locked;
use crate::Audit;
use crate::dataset::{Dataset, Examples};
use crate::run::Prepared;
use crate::web::{Refusal, Reply};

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

fn card(dataset: &Dataset, number: usize) -> Value {
    let (split, row) = dataset.numbered(number);
    context! { number, image => split.names[row], label => dataset.classes.names[split.labels[row]], is_test => number != row }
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
    let mark = |mark: &crate::FoundMark| {
        let step = mark.images.len().div_ceil(SHOWN_PICTURES).max(1);
        let shown = mark.images.iter().zip(&mark.places).step_by(step);
        let tiles = shown.map(|(name, location)| context! { card => card(name), location => context! { text => "the mark", point => location.point, map => location.map, contribution => -1 } });
        context! { tiles => Vec::from_iter(tiles), ..Value::from_serialize(mark) }
    };
    let doubted = audit.doubted();
    let pages = request.value("more")?.unwrap_or(0_usize).min(1000) + 1;
    let labels = doubted.iter().take(pages * SHOWN_LABELS).map(
        |doubt| context! { card => card(&doubt.image), suggested => doubt.suggested, score => doubt.score },
    );
    let groups = audit.copies.iter().take(pages * SHOWN_GROUPS);
    let copies =
        groups.map(|group| Vec::from_iter(group.iter().take(SHOWN_PICTURES).filter_map(card)));
    Ok(context! {
        marks => Vec::from_iter(audit.marks.iter().map(mark)), ignored => audit.ignored, warnings => audit.warnings, not_checked => audit.not_checked, pages,
        surroundings => audit.surroundings.as_ref().map(|found| context! { sentences => found.in_words(), against => Vec::from_iter(found.against.iter().take(SHOWN_LABELS).filter_map(card)) }),
        labels => Vec::from_iter(labels), doubted => doubted.len(),
        copies => Vec::from_iter(copies), groups => audit.copies.len(), crossing => audit.crossing_copies,
    })
}

pub(super) fn training(state: &InspectorState, request: &Request) -> Reply<Value> {
    let (prepared, label) = (prepared(state)?, request.index("label", &state.run.model.classes)?);
    let labels = &prepared.inputs.dataset.train.labels;
    let rows = Vec::from_iter(
        (0..labels.len()).filter(|&row| label.is_none_or(|label| labels[row] == label)),
    );
    let (page, pages, shown) = request.page_of(&rows)?;
    let images = Vec::from_iter(shown.iter().map(|&row| card(&prepared.inputs.dataset, row)));
    Ok(context! { count => rows.len(), page, pages, label, images })
}

pub(super) fn training_picture(state: &InspectorState, request: &Request) -> Reply<Value> {
    let prepared = prepared(state)?;
    let dataset = &prepared.inputs.dataset;
    Ok(card(dataset, request.required_index("number", &dataset.train.labels)?))
}
