//! The audit's findings, and the training pictures that they are about.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use minijinja::{Value, context};

use super::gallery::locked;
use super::request::Request;
use super::site::{Site, aside};
use crate::Audit;
use crate::gather::{Data, Embedded, Examples};
use crate::web::{Refusal, Reply};

const PAGE_IMAGES: usize = 48;
const SHOWN_PLACES: usize = 8;
const SHOWN_LABELS: usize = 24;
const SHOWN_GROUPS: usize = 24;

/// Others wait for the first to make it.
fn once<T>(slot: &Mutex<Option<Arc<T>>>, make: impl FnOnce() -> Reply<T>) -> Reply<Arc<T>> {
    match &mut *locked(slot) {
        Some(made) => Ok(made.clone()),
        empty => Ok(empty.insert(Arc::new(make()?)).clone()),
    }
}

pub(super) fn embedded(site: &Site) -> Reply<Arc<Embedded>> {
    once(&site.embedded, || aside(|| site.run.embedded(&site.context)))
}

fn audit(site: &Site, embedded: &Embedded) -> Reply<Arc<Audit>> {
    once(&site.audit, || aside(|| site.run.audit_of(embedded, &site.context)))
}

pub(super) fn picture_at<'d>(data: &'d Data, request: &Request) -> Reply<(&'d Examples, usize)> {
    let number: usize = request.value("number")?.ok_or_else(|| Refusal::missing("picture"))?;
    Some(data.numbered(number))
        .filter(|(split, row)| *row < split.labels.len())
        .ok_or_else(|| Refusal::missing("picture"))
}

fn card(data: &Data, number: usize) -> Value {
    let (split, row) = data.numbered(number);
    context! { number, image => split.name(row), label => data.classes.names[split.labels[row]], is_test => number != row }
}

/// The same as `explain audit --json`.
pub(super) fn findings(site: &Site, _: &Request) -> Reply<Value> {
    let embedded = embedded(site)?;
    Ok(Value::from_serialize(&*audit(site, &embedded)?))
}

pub(super) fn page(site: &Site, request: &Request) -> Reply<Value> {
    let embedded = embedded(site)?;
    let (data, audit) = (&embedded.data, audit(site, &embedded)?);
    let mut numbers: HashMap<String, usize> = data.train.rows_by_name();
    for row in 0..data.test.labels.len() {
        numbers.entry(data.test.name(row)).or_insert(data.train.labels.len() + row);
    }
    let card = |name: &String| numbers.get(name).map(|&number| card(data, number));
    let mark = |mark: &crate::FoundMark| {
        let step = mark.images.len().div_ceil(SHOWN_PLACES).max(1);
        let shown = mark.images.iter().zip(&mark.places).step_by(step);
        let tiles = shown.map(|(name, place)| context! { card => card(name), place => context! { text => "the mark", point => place.point, map => place.map } });
        context! { tiles => Vec::from_iter(tiles), ..Value::from_serialize(mark) }
    };
    let doubted = &audit.labels[..audit.labels.partition_point(|label| label.score > 0.0)];
    let pages = request.value("more")?.unwrap_or(0_usize).min(1000) + 1;
    let labels = doubted.iter().take(pages * SHOWN_LABELS).map(
        |own| context! { card => card(&own.image), suggested => own.suggested, score => own.score },
    );
    let copies = audit
        .copies
        .iter()
        .take(pages * SHOWN_GROUPS)
        .map(|group| Vec::from_iter(group.iter().take(SHOWN_PLACES).filter_map(card)));
    Ok(context! {
        marks => Vec::from_iter(audit.marks.iter().map(mark)), ignored => audit.ignored, warnings => audit.warnings, pages,
        labels => Vec::from_iter(labels), doubted => doubted.len(),
        copies => Vec::from_iter(copies), groups => audit.copies.len(), crossing => audit.crossing_copies,
    })
}

pub(super) fn training(site: &Site, request: &Request) -> Reply<Value> {
    let (embedded, label) = (embedded(site)?, request.place("label", &site.run.model.classes)?);
    let labels = &embedded.data.train.labels;
    let rows = Vec::from_iter(
        (0..labels.len()).filter(|&row| label.is_none_or(|label| labels[row] == label)),
    );
    let pages = rows.len().div_ceil(PAGE_IMAGES).max(1);
    let page = request.value("page")?.unwrap_or(1_usize).clamp(1, pages);
    let shown = rows
        .iter()
        .skip((page - 1) * PAGE_IMAGES)
        .take(PAGE_IMAGES)
        .map(|&row| card(&embedded.data, row));
    Ok(context! { count => rows.len(), page, pages, label, images => Vec::from_iter(shown) })
}

pub(super) fn training_picture(site: &Site, request: &Request) -> Reply<Value> {
    let embedded = embedded(site)?;
    Ok(card(&embedded.data, request.required_place("number", &embedded.data.train.labels)?))
}
