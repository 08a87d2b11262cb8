//! Reads one table into rows.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;

use super::columns::{Columns, Labels, may_start_table, starts_with_picture};
use super::params::PARAMS;
use super::record::{Fields, PLACE_TITLE, Record, SPLIT_TITLE};
use super::records::candidate_parses;
use super::rows::Fault;
use crate::error::quoted;
use crate::rows::Rows;
use crate::splits::SplitKind;
use crate::{Error, Reader, class_key, read_text};

/// A table whose columns of pictures and of labels have been identified.
struct Table {
    columns: Columns,
    /// These are the records below the titles.
    body: Vec<Record>,
}

impl Table {
    fn identify(mut records: Vec<Record>, reader: &Reader) -> Result<Self, Vec<Record>> {
        let Some(columns) = Columns::identify(&records, reader) else { return Err(records) };
        if columns.has_titles {
            records.remove(0);
        }
        Ok(Self { columns, body: records })
    }
}

impl Reader {
    /// Returns whether the file is a table with a column of pictures and a column of labels.
    pub(crate) fn has_labels(&self, path: &Path) -> bool {
        matches!(self.open_table(path), Ok(Some(_)))
    }

    /// Reads a table in CSV or JSON, whose paths start from `root`.
    pub(crate) fn read_table(&self, path: &Path, root: &Path) -> Result<Rows, Error> {
        match self.open_table(path)? {
            Some(table) => self.rows_of(&table, path),
            None => Err(self.suggest_columns(&self.first_records(path)?, path, root)?),
        }
    }

    /// Reads a table that the reader of another format has parsed from `path`. `likely_label` is
    /// the title of the column that the format itself marks as the label.
    pub(crate) fn read_fields(
        &self,
        rows: Vec<Fields>,
        likely_label: Option<String>,
        path: &Path,
        root: &Path,
    ) -> Result<Rows, Error> {
        if rows.is_empty() {
            return Ok(Rows::new(path, Vec::new()));
        }
        let records = Record::titled(rows);
        let own_title = |title: &str| records[0].iter().contains(&title).then(|| title.to_owned());
        let place_title = own_title(PLACE_TITLE);

        let mut reader = self.clone();
        reader.image_column = place_title.clone().or(reader.image_column);
        reader.split_column = reader.split_column.or(own_title(SPLIT_TITLE));
        if reader.label_columns.is_empty() {
            reader.label_columns.extend(likely_label);
        }

        let table = match Table::identify(records, &reader) {
            Ok(table) => table,
            Err(records) => return Err(reader.suggest_columns(&records, path, root)?),
        };

        let mut rows = reader.rows_of(&table, path)?;
        if place_title.is_some() {
            for (row, record) in rows.rows.iter_mut().zip(&table.body) {
                row.file = record[table.columns.path].into();
            }
        }
        Ok(rows)
    }

    /// Parses the file in the first way that shows a column of pictures and a column of labels.
    fn open_table(&self, path: &Path) -> Result<Option<Table>, Error> {
        let text = read_text(path)?;
        let parses =
            candidate_parses(&text, self).map_err(|problem| Error::layout(path, problem))?;

        for mut records in parses {
            let head = records.by_ref().take(PARAMS.title_search_rows).collect_vec();
            let Some(start) = self.find_table_start(&head) else { continue };

            let records = head.into_iter().skip(start).chain(records).collect_vec();
            if let Ok(table) = Table::identify(records, self) {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }

    /// Returns the index of the record at which the table starts, below any remarks.
    fn find_table_start(&self, head: &[Record]) -> Option<usize> {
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
    fn rows_of(&self, table: &Table, path: &Path) -> Result<Rows, Error> {
        let columns = &table.columns;
        let mut rows = Rows::new(path, Vec::new());
        for record in &table.body {
            let row = columns.parse_row(record, &self.label_values);
            rows.rows.push(row.map_err(|fault| row_error(path, record, fault))?);
        }
        self.check_one_hot(table, &rows)?;

        rows.has_boxes = columns.has_boxes;
        rows.are_annotations = columns.has_boxes || matches!(columns.labels, Labels::Lists { .. });
        rows.are_cells = !matches!(columns.labels, Labels::Flags { .. });
        rows.titles = columns.others.iter().map(|column| column.title.clone()).collect();
        if let Labels::Flags { columns, .. } = &columns.labels {
            rows.label_columns = columns.iter().map(|column| column.title.to_string()).collect();
        }
        note_columns(columns, &mut rows);
        note_flags(&columns.labels, &mut rows);
        Ok(rows)
    }

    /// A row of zeros is fine in a multi-label table, but is a mistake in a one-hot table.
    fn check_one_hot(&self, table: &Table, rows: &Rows) -> Result<(), Error> {
        let Labels::Flags { columns, .. } = &table.columns.labels else { return Ok(()) };
        let is_one_hot = self.label_columns.len() < 2
            && rows.rows.iter().all(|row| row.labels.len() < 2 && row.unknown_labels.is_empty());
        let empty_row = rows.rows.iter().position(|row| row.labels.is_empty());
        let Some(index) = empty_row.filter(|_| is_one_hot) else { return Ok(()) };

        let titles = columns.iter().map(|column| &column.title).join(",");
        let fault = Fault {
            problem: "has no label; put a 1 in its class's column, or remove the row, or allow \
                      pictures to have none"
                .into(),
            options: Some(format!("--label-columns {}", quoted(titles))),
        };
        Err(row_error(&rows.source, &table.body[index], fault))
    }
}

fn row_error(table: &Path, record: &Record, fault: Fault) -> Error {
    let problem = format!("row {} {}", record.number, fault.problem);
    match fault.options {
        Some(options) => Error::unclear(table, problem, options),
        None => Error::layout(table, problem),
    }
}

/// Tells the user where the labels were found and how they are separated, if that was inferred.
fn note_columns(columns: &Columns, rows: &mut Rows) {
    let table = rows.source.display();

    if let Some(note) = &columns.note {
        rows.notes.push(format!("In {table}, {note}"));
    }
    match &columns.labels {
        Labels::Column { separators: Some(separators), .. } => rows.notes.push(format!(
            "In {table}, \"{separators}\" separates a picture's labels; \
             --label-separator none makes each cell one class"
        )),
        Labels::Column { takes_codes: true, .. } => rows.notes.push(format!(
            "In {table}, \"NA\" is read as a class, like the other codes; \
             --label-values NA=unknown leaves its pictures out"
        )),
        _ => {}
    }
}

/// Tells the user how columns of labels were read if that was a choice, and which have no picture.
fn note_flags(labels: &Labels, rows: &mut Rows) {
    let Labels::Flags { columns, reading } = labels else { return };
    let used: HashSet<String> = rows.labels().unique().map(|label| class_key(label)).collect();
    let unknown_count: usize = rows.rows.iter().map(|row| row.unknown_labels.len()).sum();
    let table = rows.source.display();

    if let Some(choices) = reading.describe_choices() {
        rows.notes.push(format!(
            "In the columns of labels of {table}, {choices}; --label-values maps them otherwise"
        ));
    }
    if unknown_count > 0 {
        rows.notes.push(format!(
            "{unknown_count} labels of {table} are unknown, and each is left out of that label's \
             training and scoring"
        ));
    }

    let titles = columns.iter().map(|column| &column.title);
    let unused = titles.filter(|title| !used.contains(&class_key(title))).join(", ");
    if !unused.is_empty() {
        rows.notes.push(format!("No picture of {table} has these labels: {unused}"));
    }
}
