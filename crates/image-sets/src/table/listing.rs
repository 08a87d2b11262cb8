//! Reads one table file into a checked list of rows, each with the path of its picture.

use std::collections::HashSet;
use std::path::Path;

use csv::StringRecord;
use itertools::Itertools;

use super::columns::{Columns, Labels, may_start_table, starts_with_picture};
use super::merging::merge_repeated;
use super::params::PARAMS;
use super::paths::locate_pictures;
use super::records::candidate_parses;
use super::rows::Row;
use super::splits::SplitKind;
use crate::unlabelled::{placeholder_classes, unlabelled_note};
use crate::{Error, Reader, class_key, read_text};

/// A table whose columns of pictures and of labels have been identified.
struct Table {
    columns: Columns,
    /// These are the records below the titles.
    body: Vec<StringRecord>,
}

impl Reader {
    /// Returns whether the file is a table with a column of pictures and a column of labels.
    pub(crate) fn has_labels(&self, path: &Path) -> bool {
        matches!(self.open_table(path), Ok(Some(_)))
    }

    /// Reads the rows of the table at `path`, and adds to `notes` whatever had to be inferred.
    pub(super) fn read_rows(
        &self,
        path: &Path,
        root: Option<&Path>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Row>, Error> {
        let table_folder = path.with_file_name("");
        let root = root.unwrap_or(&table_folder);
        let Some(table) = self.open_table(path)? else {
            return Err(self.suggest_columns(path, root)?);
        };

        let mut rows = self.parse_rows(&table, path)?;
        note_columns(&table.columns, path, notes);
        note_flags(&table.columns.labels, &rows, path, notes);

        remove_unlabelled(&mut rows, notes);
        locate_pictures(&mut rows, path, root, self, notes)?;
        self.remove_excluded(&mut rows, path, root, notes);

        Ok(merge_repeated(rows, table.columns.has_boxes, path, notes))
    }

    /// Parses the file in the first way that shows a column of pictures and a column of labels.
    fn open_table(&self, path: &Path) -> Result<Option<Table>, Error> {
        let text = read_text(path)?;
        let parses = candidate_parses(&text).map_err(|problem| Error::layout(path, problem))?;

        for mut records in parses {
            let head = records.by_ref().take(PARAMS.title_search_rows).collect_vec();
            let Some(start) = self.find_table_start(&head) else { continue };

            let mut body = head.into_iter().skip(start).chain(records).collect_vec();
            let Some(columns) = Columns::identify(&body, self) else { continue };

            if columns.has_titles {
                body.remove(0);
            }
            return Ok(Some(Table { columns, body }));
        }
        Ok(None)
    }

    /// Returns the index of the record at which the table starts, below any remarks.
    fn find_table_start(&self, head: &[StringRecord]) -> Option<usize> {
        let start = head.iter().position(|record| may_start_table(record, self))?;
        let record = &head[start];

        // A row of the same width above the first picture holds titles that we do not know. It can
        // be skipped as a remark only if the rows need no titles: a path, a label and a split.
        let needs_titles =
            record.iter().skip(2).any(|cell| !cell.is_empty() && SplitKind::named(cell).is_none());
        let follows_titles = start > 0
            && starts_with_picture(record)
            && head[start - 1].len() == record.len()
            && needs_titles;

        Some(if follows_titles { start - 1 } else { start })
    }

    /// Turns each record into a row. An error names the first record that is wrong.
    fn parse_rows(&self, table: &Table, path: &Path) -> Result<Vec<Row>, Error> {
        let mut rows = Vec::new();
        for record in &table.body {
            let row = table.columns.parse_row(record);
            rows.push(row.map_err(|problem| row_error(path, record, &problem))?);
        }
        if rows.is_empty() {
            return Err(Error::layout(path, "it lists no pictures; add a row for each"));
        }

        // A row of zeros is fine in a multi-label table, but is a mistake in a one-hot table.
        let is_one_hot = matches!(table.columns.labels, Labels::Flags { .. })
            && self.label_columns.len() < 2
            && rows.iter().all(|row| row.labels.len() < 2);
        if is_one_hot && let Some(index) = rows.iter().position(|row| row.labels.is_empty()) {
            let problem = "has no label; put a 1 in its class's column, or remove the row";
            return Err(row_error(path, &table.body[index], problem));
        }
        Ok(rows)
    }

    /// Removes the rows whose pictures match one of the user's patterns to exclude.
    fn remove_excluded(
        &self,
        rows: &mut Vec<Row>,
        table: &Path,
        root: &Path,
        notes: &mut Vec<String>,
    ) {
        let excluded = rows.extract_if(.., |row| self.excludes(root, &row.file)).count();
        if excluded > 0 {
            notes.push(format!("{excluded} rows of {} are excluded", table.display()));
        }
    }
}

fn row_error(table: &Path, record: &StringRecord, problem: &str) -> Error {
    let number = record.position().map_or(0, csv::Position::record) + 1;
    Error::layout(table, format!("row {number} {problem}"))
}

/// Tells the user where the labels were found and how they are separated, if that was inferred.
fn note_columns(columns: &Columns, table: &Path, notes: &mut Vec<String>) {
    let table = table.display();

    if let Some(note) = &columns.note {
        notes.push(format!("In {table}, {note}"));
    }
    if let Labels::Column { separators: Some(separators), .. } = &columns.labels {
        notes.push(format!(
            "In {table}, \"{separators}\" separates a picture's labels; \
             --label-separator none makes each cell one class"
        ));
    }
}

/// Tells the user how columns of labels were read if that was a choice, and which have no picture.
fn note_flags(labels: &Labels, rows: &[Row], table: &Path, notes: &mut Vec<String>) {
    let Labels::Flags { columns, reading } = labels else { return };
    let table = table.display();

    if let Some(choices) = reading.describe_choices() {
        notes.push(format!("In the columns of labels of {table}, {choices}"));
    }

    let spellings = rows.iter().flat_map(|row| &row.labels).unique();
    let used: HashSet<String> = spellings.map(|label| class_key(label)).collect();
    let titles = columns.iter().map(|column| &column.title);
    let unused = titles.filter(|title| !used.contains(&class_key(title))).join(", ");
    if !unused.is_empty() {
        notes.push(format!("No picture of {table} has these labels: {unused}"));
    }
}

/// Removes the rows whose label, such as "unlabelled", only says that they have none.
fn remove_unlabelled(rows: &mut Vec<Row>, notes: &mut Vec<String>) {
    let placeholders = placeholder_classes(rows.iter().flat_map(|row| &row.labels));
    let is_unlabelled = |row: &mut Row| row.labels.iter().any(|name| placeholders.contains(name));

    let removed = rows.extract_if(.., is_unlabelled).count();
    notes.extend(unlabelled_note(removed, &placeholders));
}
