//! Reads a picture's path, labels and split from one record of a table.
//!
//! The errors here are the ends of sentences that start with the row's number, as in "row 3 has…".

use std::path::{Path, PathBuf};
use std::sync::Arc;

use csv::StringRecord;
use itertools::Itertools;

use super::columns::{Columns, Labels, NamedColumn};
use super::splits::SplitKind;
use crate::walk::has_picture_extension;
use crate::{YesNo, describe_cell, is_missing};

/// What a table says about one picture.
pub(super) struct Row {
    /// This is the path as the table has it, but with forward slashes.
    pub written_path: String,
    /// This is the picture's path on this computer. It is empty until the pictures are located.
    pub file: PathBuf,
    pub labels: Vec<String>,
    pub split: SplitKind,
    /// Each pair holds the title and the cell of one of the remaining columns.
    pub other_cells: Vec<(Arc<str>, String)>,
}

impl Columns {
    /// Reads one record below the titles.
    pub(super) fn parse_row(&self, record: &StringRecord) -> Result<Row, String> {
        self.check_quoting(record)?;

        let split = self.split_of(record)?;
        // A table that was made on Windows separates folders with backslashes.
        let written_path = required_cell(record, self.path, "path")?.replace('\\', "/");

        let labels = self.labels_of(record)?;
        let labels = labels.iter().map(|label| label.split_whitespace().join(" ")).collect();

        let other_cells = self
            .others
            .iter()
            .map(|column| {
                (column.title.clone(), record.get(column.index).unwrap_or_default().into())
            })
            .collect();
        Ok(Row { written_path, file: PathBuf::new(), labels, split, other_cells })
    }

    /// Refuses a record that a missing or an unclosed quote has deformed.
    fn check_quoting(&self, record: &StringRecord) -> Result<(), &'static str> {
        if record.iter().skip(self.count).any(|cell| !cell.is_empty()) {
            return Err(
                "has more cells than the first row; put a cell that holds a separator in quotes",
            );
        }

        // A cell may have several lines, but if a later line names a picture, it was another row.
        let later_lines = record.iter().flat_map(|cell| cell.split(['\n', '\r']).skip(1));
        let mut later_cells = later_lines.flat_map(|line| line.split([',', ';', '\t']));
        if later_cells.any(|text| has_picture_extension(Path::new(text.trim()))) {
            return Err("opens a quote that swallows the rows after it; close the quote");
        }
        Ok(())
    }

    /// Returns the record's split. A table with no column of splits is all for training.
    fn split_of(&self, record: &StringRecord) -> Result<SplitKind, String> {
        let Some(column) = &self.split else { return Ok(SplitKind::Train) };

        let cell = required_cell(record, column.index, "split")?;
        column
            .parse(cell)
            .ok_or_else(|| format!("has the split \"{cell}\"; write train, val or test"))
    }

    fn labels_of<'a>(&'a self, record: &'a StringRecord) -> Result<Vec<&'a str>, String> {
        match &self.labels {
            Labels::Column { index, separators: None } => {
                Ok(vec![required_cell(record, *index, "label")?])
            }
            Labels::Column { index, separators: Some(separators) } => {
                separated_labels(record, *index, separators)
            }
            Labels::Flags { columns, reading } => flagged_labels(record, columns, reading),
        }
    }
}

/// Splits a cell such as `cat;wet` or `['cat', 'wet']`. An empty cell means that no label applies.
fn separated_labels<'a>(
    record: &'a StringRecord,
    column: usize,
    separators: &str,
) -> Result<Vec<&'a str>, String> {
    if record.get(column).is_none_or(str::is_empty) {
        return Ok(Vec::new());
    }

    let labels = required_cell(record, column, "label")?
        .split(|c| separators.contains(c))
        .map(|label| label.trim_matches(['[', ']', '\'', '"', ' ']))
        .filter(|label| !label.is_empty());
    Ok(labels.collect())
}

/// Returns the titles of the columns in which the record says yes.
fn flagged_labels<'a>(
    record: &StringRecord,
    columns: &'a [NamedColumn],
    reading: &YesNo,
) -> Result<Vec<&'a str>, String> {
    let mut labels = Vec::new();
    for NamedColumn { index, title } in columns {
        let cell = record.get(*index).unwrap_or_default();
        match reading.answer(cell) {
            Some(true) => labels.push(&**title),
            Some(false) => {}
            None => {
                return Err(format!(
                    "has neither 0 nor 1 under \"{title}\", but {}; write 1 for yes or 0 for no, \
                     or remove the row",
                    describe_cell(cell)
                ));
            }
        }
    }
    Ok(labels)
}

/// Returns a cell that must have a value on one line. An error calls the cell by its `role`.
fn required_cell<'a>(
    record: &'a StringRecord,
    column: usize,
    role: &str,
) -> Result<&'a str, String> {
    let text = record.get(column).unwrap_or_default();
    if is_missing(text) {
        return Err(format!("has no {role}, but \"{text}\"; fill it in, or remove the row"));
    }
    if text.contains(['\n', '\r']) {
        return Err(format!("has a line break in its {role}; remove it, or close the quote"));
    }

    // The CSV parser leaves the quotes on a cell that has a space before its opening quote.
    let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Ok(unquoted.unwrap_or(text))
}
