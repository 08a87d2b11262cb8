//! Datasets listed in a table, as spreadsheets, competitions and labelling tools save it.

mod columns;
mod paths;
mod records;

use std::collections::HashSet;
use std::path::Path;

use self::columns::{Columns, Part, Row};
pub(crate) use self::records::is_table;
use crate::dataset::{classes_of, labels_by_key};
use crate::spelling::class_key;
use crate::{Dataset, Error, Picture, read_text};

/// Rows above the titles that are passed over, at most.
const PREAMBLE: usize = 10;

/// Reads the columns `path`, `label` and optionally `split` of `train`, and of `test`, whose rows
/// are all for testing. Paths are relative to `root`, or else to their file. Validation rows are
/// the test split if there is no other, and are otherwise trained on.
pub fn table(train: &Path, test: Option<&Path>, root: Option<&Path>) -> Result<Dataset, Error> {
    let mut notes = Vec::new();
    let mut rows = read(train, root, &mut notes)?;
    let mut classes = classes_of(rows.iter().map(|(row, _)| &row.label), train)?;
    if let Some(test) = test {
        let (tests, known) = (read(test, root, &mut notes)?, labels_by_key(&classes));
        let tested = classes_of(tests.iter().map(|(row, _)| &row.label), test)?;
        classes.extend(tested.into_iter().filter(|class| !known.contains_key(&class_key(class))));
        classes.sort();
        rows.extend(
            tests.into_iter().map(|(row, picture)| (Row { part: Part::Test, ..row }, picture)),
        );
    }
    let count = |part| rows.iter().filter(|(row, _)| row.part == part).count();
    let tested = if count(Part::Test) > 0 { Part::Test } else { Part::Validation };
    if let validation @ 1.. = count(Part::Validation) {
        let role = if tested == Part::Test {
            "trained on, since there are test rows too"
        } else {
            "the test split"
        };
        notes.push(format!("The {validation} validation rows of {} are {role}", train.display()));
    }
    let labels = labels_by_key(&classes);
    let mut dataset = Dataset { notes, ..Dataset::empty(classes) };
    for (row, picture) in rows {
        let split = if row.part == tested { &mut dataset.test } else { &mut dataset.train };
        split.push(picture, labels[&class_key(&row.label)]);
        row.cells.iter().for_each(|(title, cell)| split.note(title, cell));
    }
    Ok(dataset)
}

/// The columns, and the records under their titles.
fn open(path: &Path) -> Result<(Columns, Vec<csv::StringRecord>), Error> {
    let text = read_text(path)?;
    let readings = records::readings(&text).map_err(|problem| Error::layout(path, problem))?;
    for mut records in readings {
        let start = Vec::from_iter(records.by_ref().take(PREAMBLE));
        let Some(first) = start.iter().position(Columns::may_start_at) else { continue };
        let records = Vec::from_iter(start.into_iter().skip(first).chain(records));
        if let Some(columns) = Columns::of(&records) {
            let body = records.into_iter().skip(columns.are_titled.into()).collect();
            return Ok((columns, body));
        }
    }
    Err(Error::layout(
        path,
        "its first row does not name each column once; title them path, label and optionally split",
    ))
}

/// Whether it has a column of pictures and one of labels.
pub(crate) fn has_labels(path: &Path) -> bool {
    open(path).is_ok()
}

fn read(
    path: &Path,
    root: Option<&Path>,
    notes: &mut Vec<String>,
) -> Result<Vec<(Row, Picture)>, Error> {
    let (columns, records) = open(path)?;
    let refuse = |record: &csv::StringRecord, problem: String| {
        let line = record.position().map_or(0, csv::Position::record) + 1;
        Error::layout(path, format!("row {line} {problem}"))
    };
    let row = |record| columns.row(record).map_err(|problem| refuse(record, problem));
    let rows: Vec<Row> = records.iter().map(row).collect::<Result<_, _>>()?;
    if rows.is_empty() {
        return Err(Error::layout(path, "it lists no pictures; add a row for each"));
    }
    let labels: HashSet<&str> = rows.iter().map(|row| row.label.as_str()).collect();
    if let Some((record, Row { label, .. })) =
        records.iter().zip(&rows).find(|(_, row)| holds_several(&row.label, &labels))
    {
        return Err(refuse(
            record,
            format!(
                "has several labels, \"{label}\", and a picture can have only one; keep one, or give the pair a name of its own"
            ),
        ));
    }
    notes.extend(columns.note.iter().map(|note| format!("In {}, {note}", path.display())));
    let files = paths::find(&rows, path, root, notes)?;
    Ok(rows.into_iter().zip(files.iter().map(|file| Picture::file(file))).collect())
}

/// A comma or a space may be part of a name, as in "church, indoor", so the other labels decide.
fn holds_several(label: &str, labels: &HashSet<&str>) -> bool {
    let has_known_part = label.contains([',', ';'])
        && label.split([',', ';']).any(|part| labels.contains(part.trim()));
    let is_all_known = label.contains(' ') && label.split(' ').all(|part| labels.contains(part));
    label.contains('|')
        || label.starts_with('[') && label.contains(',')
        || has_known_part
        || is_all_known
}
