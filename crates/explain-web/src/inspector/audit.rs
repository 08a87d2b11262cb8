//! Shows the audit's findings, with the pictures that they are about.

use std::collections::HashMap;

use explain_run::{Audit, Dataset, DoubtedLabel, NameGroups, Origin, Run, Surroundings};
use itertools::Itertools;
use minijinja::{Value, context};

use super::cards::{Card, sightings};
use super::state::InspectorState;
use crate::http::Reply;
use crate::site::request::Request;
use crate::views::origins::origin_cards;

/// Each long list shows this many entries at first, and as many again for each "Show more".
const ENTRIES_PER_PAGE: usize = 24;
const MAX_PAGES: usize = 1000;
const SHOWN_COPIES_PER_GROUP: usize = 8;

/// Returns what `explain audit --json` prints.
pub(super) fn findings(state: &InspectorState, _: &Request) -> Reply<Value> {
    Ok(Value::from_serialize(&*state.audit()?))
}

pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let prepared = state.prepared()?;
    let audit = state.audit()?;
    let dataset = prepared.dataset();
    let pictures = PicturesByName::of(dataset);

    let pages = request.value("more")?.unwrap_or(0_usize).min(MAX_PAGES) + 1;
    let shown_count = pages * ENTRIES_PER_PAGE;

    let doubted = doubted_pictures(audit.doubted(), &pictures);
    let groups = audit.copies.iter().take(shown_count);
    let copies = groups.map(|names| pictures.cards(names, SHOWN_COPIES_PER_GROUP)).collect_vec();

    let card_of = |name: &String| pictures.card(name).map(Value::from_serialize);

    Ok(context! {
        warnings => audit.warnings,
        not_checked => audit.not_checked,
        checks => audit.checks,
        origins => origin_cards(&audit.origins, usize::MAX, card_of),
        has_urgent_origin => audit.origins.iter().any(Origin::is_urgent),
        name_groups => audit.name_groups.as_ref().map(NameGroups::in_words),
        ignored => ignored_marks(&audit, &state.run, dataset),
        marks => found_marks(&audit, dataset),
        surroundings => audit.surroundings.as_ref().map(|found| surroundings(found, &pictures)),

        doubted => audit.doubted().len(),
        labels => doubted[..shown_count.min(doubted.len())],

        groups => audit.copies.len(),
        crossing => audit.crossing_copies,
        copies,

        pages,
        has_more => doubted.len().max(audit.copies.len()) > shown_count,
    })
}

/// The audit refers to pictures by name, and this finds their cards.
struct PicturesByName<'a> {
    dataset: &'a Dataset,
    numbers: HashMap<&'a str, usize>,
}

impl<'a> PicturesByName<'a> {
    fn of(dataset: &'a Dataset) -> Self {
        let names = dataset.train.names.iter().chain(dataset.test.names.iter());

        // A picture that is in both splits is shown as a training picture.
        let mut numbers = HashMap::new();
        for (number, name) in names.enumerate() {
            numbers.entry(name.as_str()).or_insert(number);
        }
        Self { dataset, numbers }
    }

    fn card(&self, name: &str) -> Option<Card<'a>> {
        Some(Card::new(self.dataset, *self.numbers.get(name)?))
    }

    /// Returns the cards of the first `count` names.
    fn cards(&self, names: &[String], count: usize) -> Vec<Card<'a>> {
        names.iter().take(count).filter_map(|name| self.card(name)).collect()
    }
}

fn found_marks(audit: &Audit, dataset: &Dataset) -> Vec<Value> {
    let mut marks = Vec::new();
    for mark in &audit.marks {
        let tiles = sightings(dataset, &mark.to_ignore(), mark.edges);
        marks.push(context! { tiles, effect => mark.effect(), ..Value::from_serialize(mark) });
    }
    marks
}

fn ignored_marks(audit: &Audit, run: &Run, dataset: &Dataset) -> Vec<Value> {
    let mut marks = Vec::new();
    for (check, mark) in audit.ignored.iter().zip(&run.config.fixes.ignore) {
        let tiles = sightings(dataset, mark, None);
        marks.push(context! { tiles, retest => check.retest(), ..Value::from_serialize(check) });
    }
    marks
}

fn surroundings(found: &Surroundings, pictures: &PicturesByName) -> Value {
    context! {
        sentences => found.in_words(),
        against => pictures.cards(&found.against, ENTRIES_PER_PAGE),
    }
}

/// Lists each doubted picture once, with all the doubts about it, in the order of the doubts.
fn doubted_pictures(doubts: &[DoubtedLabel], pictures: &PicturesByName) -> Vec<Value> {
    let by_picture = doubts.iter().into_group_map_by(|doubt| &doubt.image);

    let entry =
        |name: &String| Some(context! { card => pictures.card(name)?, doubts => by_picture[name] });
    doubts.iter().map(|doubt| &doubt.image).unique().filter_map(entry).collect()
}
