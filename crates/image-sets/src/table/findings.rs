//! Recognises labels that have a column each, with values such as 1, 0, -1 and blank.

use std::collections::HashSet;

use itertools::Itertools;

use super::record::Record;
use super::records::distinct_cells;
use crate::rows::why_not_classes;
use crate::yes_no::plain_answer;
use crate::{Reader, YesNo, class_key};

/// Picks the columns of findings among some `columns`, if the labels are surely in those.
pub(super) fn guess_findings(
    body: &[Record],
    columns: &[usize],
    reader: &Reader,
) -> Option<Vec<usize>> {
    let (findings, others): (Vec<usize>, Vec<usize>) =
        columns.iter().partition(|&&column| holds_answers(body, column, reader));

    // Beside a column that could hold the classes, columns of yes and no may be only signs of them.
    // But a -1 beside 0 and 1 is how sets of findings write "uncertain".
    let values: HashSet<String> = cells_in(body, &findings).into_iter().map(class_key).collect();
    let has_doubts = ["1", "0", "-1"].iter().all(|value| values.contains(*value));
    let has_rival = others.iter().any(|&column| could_hold_classes(body, column));

    (findings.len() > 1 && (has_doubts || !has_rival)).then_some(findings)
}

/// Returns whether a column has some answers of yes or no, and no other kind of value.
pub(super) fn holds_answers(body: &[Record], column: usize, reader: &Reader) -> bool {
    let cells = distinct_cells(body, column);
    let is_filled = cells.iter().any(|cell| !cell.is_empty() && !YesNo::says_unknown(cell));
    is_filled && YesNo::of_findings(cells, |cell| reader.label_values.answer(cell)).is_ok()
}

/// Returns whether a column has several values, and they could be classes.
pub(super) fn could_hold_classes(body: &[Record], column: usize) -> bool {
    let cells = body.iter().filter_map(|record| record.get(column));
    let cells = cells.filter(|cell| !cell.is_empty()).collect_vec();
    !cells.iter().all_equal() && why_not_classes(&cells).is_none()
}

/// Works out what the cells of these columns mean. One person wrote them all, so they are read
/// alike.
pub(super) fn reading_of(body: &[Record], columns: &[usize], reader: &Reader) -> Option<YesNo> {
    let cells = cells_in(body, columns);
    let given = |cell: &str| reader.label_values.answer(cell);

    // If the cells cannot all be read, the first one that is not plain is refused with its row.
    let is_plain =
        |cell: &&str| cell.is_empty() || plain_answer(cell).is_some() || given(cell).is_some();
    let plain_cells = cells.iter().copied().filter(is_plain);
    let reading = YesNo::of_findings(cells.iter().copied(), given);
    reading.or_else(|_| YesNo::of_findings(plain_cells, given)).ok()
}

/// Returns the different values in some columns. A row that is cut short has blanks there.
fn cells_in<'a>(body: &'a [Record], columns: &[usize]) -> HashSet<&'a str> {
    let cells = body.iter().cartesian_product(columns);
    cells.map(|(record, &column)| record.get(column).unwrap_or_default()).collect()
}
