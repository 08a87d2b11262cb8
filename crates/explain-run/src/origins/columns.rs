//! Reads a table's other columns as traits.

use image_sets::is_missing;
use itertools::Itertools;

use super::finding::TraitKind;
use super::params::PARAMS;
use super::sample::Sample;
use super::traits::{Readings, Trait, categories, nominal, ordinal};
use crate::dataset::Table;

/// Returns a trait for each column that can be tested, and the titles of the other columns. Those
/// that name a source are tested first.
pub(super) fn column_traits(sample: &Sample, table: &Table) -> (Vec<Trait>, Vec<String>) {
    let mut traits = Vec::new();
    let mut untested = Vec::new();

    for title in table.titles().sorted_by_key(|title| !names_a_source(title)) {
        let has_room = traits.len() < PARAMS.max_columns;
        let is_wanted = has_room && !has_word(title, &PARAMS.label_words);

        match is_wanted.then(|| readings(title, sample, table)).flatten() {
            Some(readings) => {
                let name = format!("column {title}");
                traits.push(Trait::new(&name, TraitKind::Column, names_a_source(title), readings));
            }
            None => untested.push(title.clone()),
        }
    }
    (traits, untested)
}

/// The title "center_x" is of a position, and not of a medical centre.
fn names_a_source(title: &str) -> bool {
    has_word(title, &PARAMS.source_words) && !has_word(title, &["x", "y"])
}

fn has_word(title: &str, words: &[&str]) -> bool {
    // "siteID" and "site_id" both have the word "site".
    let mut spaced = String::new();
    for (before, letter) in " ".chars().chain(title.chars()).tuple_windows() {
        if before.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word))
}

/// A column has no readings if it only numbers the rows, since a table is often sorted by class.
/// Nor has one of texts that seldom repeat, since no rule about them could hold for a new picture.
fn readings(title: &str, sample: &Sample, table: &Table) -> Option<Readings> {
    let cell_of = |name: &String| table.cell(title, name).map(str::trim);
    let cells = sample.names.iter().map(|name| cell_of(name).filter(|it| !is_missing(it)));
    let cells = cells.collect_vec();

    let distinct = cells[sample.training()].iter().flatten().unique().collect_vec();
    let is_identifier = distinct.len() == sample.train_count
        && distinct.iter().all(|cell| cell.bytes().all(|byte| byte.is_ascii_digit()));
    if is_identifier && !names_a_source(title) {
        return None;
    }

    let wording = ["have ", &format!(" in the column “{title}”")];
    let is_ordered = distinct.len() > PARAMS.max_coded_values
        && distinct.iter().all(|cell| number_in(cell).is_some());
    if is_ordered {
        let read = |cell: &Option<&str>| Some((number_in((*cell)?)?, (*cell)?.to_owned()));
        return Some(ordinal(cells.iter().map(read).collect(), wording));
    }
    if 2 * distinct.len() > sample.train_count {
        return None;
    }

    let quoted = cells.iter().map(|cell| cell.map_or("no value".into(), |it| format!("“{it}”")));
    Some(nominal(categories(quoted), wording))
}

/// Reads a number, or a date that starts as 2020-03-31 does.
fn number_in(cell: &str) -> Option<f64> {
    let number = match cell.as_bytes() {
        [_, _, _, _, b'-', _, _, b'-', _, _, ..] => cell.get(..10)?.replace('-', "").parse(),
        _ => cell.parse::<f64>(),
    };
    number.ok().filter(|number| number.is_finite())
}
