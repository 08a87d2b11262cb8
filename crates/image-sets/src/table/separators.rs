//! Infers which characters separate several labels in one cell.

use std::collections::HashSet;

use itertools::Itertools;

use super::record::Record;
use super::records::distinct_cells;
use crate::Reader;

/// Returns the characters that separate labels in a column, or `None` if each cell is one label.
///
/// The user's choice wins. `has_plural_title` says that the title, such as `tags`, promises lists.
pub(super) fn label_separators(
    body: &[Record],
    column: usize,
    has_plural_title: bool,
    reader: &Reader,
) -> Option<String> {
    if let Some(given) = &reader.label_separator {
        return (given != "none").then(|| given.replace("space", " "));
    }

    let cells = distinct_cells(body, column);
    // Such a cell is refused as a whole later, which says more than its pieces would.
    if cells.iter().any(|cell| cell.contains('{')) {
        return None;
    }

    let mut separators: String = ['|', ';']
        .into_iter()
        .filter(|&separator| cells.iter().any(|cell| cell.contains(separator)))
        .collect();

    if cells.iter().any(|cell| is_comma_list(cell, &cells, has_plural_title)) {
        separators.push(',');
    }
    if separators.is_empty() && has_space_lists(&cells) {
        separators.push(' ');
    }
    (!separators.is_empty()).then_some(separators)
}

/// Returns whether a cell's commas separate labels. They may instead belong to one name, as in
/// "church, indoor", or to a decimal number, as in "1,5".
fn is_comma_list(cell: &str, cells: &HashSet<&str>, has_plural_title: bool) -> bool {
    if !cell.contains(',') {
        return false;
    }

    let is_written_as_list = has_plural_title || cell.starts_with('[') || !cell.contains(", ");
    let is_number = cell.replace(',', ".").parse::<f64>().is_ok();
    let a_part_occurs_alone = cell.split(',').any(|part| cells.contains(part.trim()));

    (is_written_as_list && !is_number) || a_part_occurs_alone
}

/// Returns whether spaces separate labels. They usually belong to one name, as in "hot dog".
fn has_space_lists(cells: &HashSet<&str>) -> bool {
    // "dirty" is a label if "glass dirty" and "metal dirty" occur beside "glass" and "metal".
    let mut appended_words = cells
        .iter()
        .filter_map(|cell| cell.rsplit_once(' '))
        .filter(|(start, _)| cells.contains(start))
        .map(|(_, word)| word);
    if !appended_words.all_unique() {
        return true;
    }

    // A cell is also a list if each of its words is a whole cell somewhere else.
    cells.iter().any(|cell| cell.contains(' ') && cell.split(' ').all(|word| cells.contains(word)))
}
