//! Reads a picture's path, labels and split from one record of a table.
//!
//! The errors here are the ends of sentences that start with the row's number, as in "row 3 has…".

use std::path::Path;

use itertools::Itertools;

use super::columns::{Columns, Labels, NamedColumn};
use super::record::Record;
use crate::error::quoted;
use crate::rows::{Row, UNLABELLED};
use crate::splits::SplitKind;
use crate::walk::has_picture_extension;
use crate::{LabelValues, YesNo, describe_cell, is_missing};

/// What is wrong with a record.
pub(super) struct Fault {
    pub problem: String,
    /// The command's options that would settle it, if the file need not be changed.
    pub options: Option<String>,
}

impl<T: Into<String>> From<T> for Fault {
    fn from(problem: T) -> Self {
        Self { problem: problem.into(), options: None }
    }
}

impl Fault {
    /// Suggests that the user say what a cell means.
    fn of_value(problem: String, cell: &str) -> Self {
        let value = if cell.is_empty() { "blank" } else { cell };
        let options = format!("--label-values {}", quoted(format!("{value}=unknown")));
        Self { problem, options: Some(options) }
    }
}

impl Columns {
    /// Reads one record below the titles.
    pub(super) fn parse_row(&self, record: &Record, values: &LabelValues) -> Result<Row, Fault> {
        self.check_quoting(record)?;

        // A row that waits for its label is left out later, and need not have a split yet.
        if self.awaits_label(record, values) {
            let path = required_cell(record, self.path, "path")?;
            return Ok(Row::written(path, vec![UNLABELLED.into()]));
        }

        let split = self.split_of(record)?;
        let path = required_cell(record, self.path, "path")?;

        let [labels, unknown_labels] = self
            .labels_of(record, values)?
            .map(|names| names.iter().map(|name| name.split_whitespace().join(" ")).collect());

        let other_cells = self
            .others
            .iter()
            .map(|column| {
                (column.title.clone(), record.get(column.index).unwrap_or_default().into())
            })
            .collect();
        Ok(Row { unknown_labels, split, other_cells, ..Row::written(path, labels) })
    }

    /// Whether the cell for the picture's one class is empty. With several labels, an empty cell
    /// means that none of them applies.
    fn awaits_label(&self, record: &Record, values: &LabelValues) -> bool {
        let Labels::Column { index, separators: None, .. } = self.labels else { return false };
        record.get(index).is_none_or(str::is_empty) && values.meaning("").is_none()
    }

    /// Refuses a record that a missing or an unclosed quote has deformed.
    fn check_quoting(&self, record: &Record) -> Result<(), &'static str> {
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
    fn split_of(&self, record: &Record) -> Result<SplitKind, String> {
        let Some(column) = &self.split else { return Ok(SplitKind::Train) };

        let cell = required_cell(record, column.index, "split")?;
        column
            .parse(cell)
            .ok_or_else(|| format!("has the split \"{cell}\"; write train, val or test"))
    }

    /// Returns the labels that the picture has, and those that are not known.
    fn labels_of<'a>(
        &'a self,
        record: &'a Record,
        values: &LabelValues,
    ) -> Result<[Vec<&'a str>; 2], Fault> {
        let labels = match &self.labels {
            Labels::Flags { columns, reading } => return flagged_labels(record, columns, reading),
            Labels::Lists { index } => match record.list(*index) {
                Some(items) => {
                    items.iter().map(String::as_str).filter(|it| !it.is_empty()).collect()
                }
                None => separated_labels(record, *index, "", values)?,
            },
            Labels::Column { index, separators: Some(separators), .. } => {
                separated_labels(record, *index, separators, values)?
            }
            Labels::Column { index, takes_codes: true, .. } => {
                vec![record.get(*index).ok_or("has no label; fill it in, or remove the row")?]
            }
            Labels::Column { index, .. } => vec![label_cell(record, *index, values)?],
        };
        Ok([labels, Vec::new()])
    }
}

/// Returns a cell that names a class, or to which the user has given a meaning.
fn label_cell<'a>(
    record: &'a Record,
    column: usize,
    values: &LabelValues,
) -> Result<&'a str, Fault> {
    let cell = record.get(column).unwrap_or_default();
    if values.meaning(cell).is_some() {
        return Ok(cell);
    }
    if is_missing(cell) {
        let problem = format!(
            "has no label, but {}; fill it in, or say what it means: a class, or unknown to leave \
             such rows out",
            describe_cell(cell)
        );
        return Err(Fault::of_value(problem, cell));
    }
    Ok(required_cell(record, column, "label")?)
}

/// Splits a cell such as `cat;wet` or `['cat', 'wet']`. An empty cell means that no label applies.
fn separated_labels<'a>(
    record: &'a Record,
    column: usize,
    separators: &str,
    values: &LabelValues,
) -> Result<Vec<&'a str>, Fault> {
    if record.get(column).is_none_or(str::is_empty) {
        // The meaning that the user gave to a blank is filled in later.
        return Ok(values.meaning("").map(|_| "").into_iter().collect());
    }

    let labels = label_cell(record, column, values)?
        .split(|c| separators.contains(c))
        .map(|label| label.trim_matches(['[', ']', '\'', '"', ' ']))
        .filter(|label| !label.is_empty());
    Ok(labels.collect())
}

/// Returns the titles of the columns in which the record says yes, and of those that are not known.
fn flagged_labels<'a>(
    record: &Record,
    columns: &'a [NamedColumn],
    reading: &YesNo,
) -> Result<[Vec<&'a str>; 2], Fault> {
    let mut present = Vec::new();
    let mut unknown = Vec::new();

    for NamedColumn { index, title } in columns {
        let cell = record.get(*index).unwrap_or_default();
        match reading.answer(cell) {
            Some(true) => present.push(&**title),
            Some(false) => {}
            None if reading.has_read(cell) => unknown.push(&**title),
            None => {
                let problem = format!(
                    "has neither 0 nor 1 under \"{title}\", but {}; write 1 for yes or 0 for no, \
                     or say whether it means yes, no or unknown",
                    describe_cell(cell)
                );
                return Err(Fault::of_value(problem, cell));
            }
        }
    }
    Ok([present, unknown])
}

/// Returns a cell that must have a value on one line. An error calls the cell by its `role`.
fn required_cell<'a>(record: &'a Record, column: usize, role: &str) -> Result<&'a str, String> {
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
