//! Merges the rows of a table that list the same picture, with a result that ignores their order.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::row::Row;
use crate::yes_no::plain_answer;
use crate::{YesNo, class_key};

/// Merges the rows that list the same picture in the same split.
///
/// A table of bounding boxes has a row for each object, so a picture gets the labels of all its
/// rows. In any other table, rows with different labels stay apart, since one of them is a mistake.
pub(super) fn merge_repeated(
    rows: Vec<Row>,
    has_boxes: bool,
    table: &Path,
    notes: &mut Vec<String>,
) -> Vec<Row> {
    let row_count = rows.len();
    let mut merged: Vec<Row> = Vec::new();
    let mut index_by_key = HashMap::new();
    let mut disputed_titles = BTreeSet::new();

    for mut row in rows {
        // A picture with three dogs has the label once.
        row.labels = row.labels.into_iter().unique_by(|name| class_key(name)).collect();
        let label_keys: BTreeSet<String> = row.labels.iter().map(|name| class_key(name)).collect();
        let labels_to_match = (!has_boxes).then_some(label_keys);
        let key = (row.file.clone(), row.split, labels_to_match);
        let index = *index_by_key.entry(key).or_insert(merged.len());

        match merged.get_mut(index) {
            Some(first) => disputed_titles.extend(merge_into(first, row)),
            None => merged.push(row),
        }
    }

    let table = table.display();
    if merged.len() < row_count {
        let count = merged.len();
        notes.push(format!(
            "The {row_count} rows of {table} are of {count} pictures, and each counts once"
        ));
    }
    // The rows of one picture's boxes are expected to differ.
    if !has_boxes && !disputed_titles.is_empty() {
        notes.push(format!(
            "Rows of one picture in {table} disagree under {}. A yes is kept, or else the value \
             that sorts last; remove the wrong rows to choose",
            disputed_titles.iter().join(", ")
        ));
    }
    merged
}

/// Adds what `other` says of a picture to its `row`. Returns the titles under which they disagree.
fn merge_into(row: &mut Row, other: Row) -> Vec<Arc<str>> {
    row.labels = row.labels.iter().chain(&other.labels).unique().cloned().collect();
    row.unknown_labels.extend(other.unknown_labels);

    let mut disputed_titles = Vec::new();
    for ((title, cell), (_, other_cell)) in row.other_cells.iter_mut().zip(other.other_cells) {
        if *cell == other_cell {
            continue;
        }
        if has_value(cell) && has_value(&other_cell) {
            disputed_titles.push(title.clone());
        }
        if precedence(&other_cell) > precedence(cell) {
            *cell = other_cell;
        }
    }
    disputed_titles
}

fn has_value(cell: &str) -> bool {
    !cell.is_empty() && !YesNo::says_unknown(cell)
}

/// Orders cells, such that any value beats a missing one, and a yes beats any other value.
fn precedence(cell: &str) -> impl Ord {
    (has_value(cell), plain_answer(cell) == Some(true), cell)
}
