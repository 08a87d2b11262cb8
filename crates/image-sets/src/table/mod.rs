//! Reads datasets that are listed in a table, as spreadsheets and labelling tools save them.
//!
//! A file's text is parsed into `records`, whose `columns` are identified. Each record then gives
//! one of the `rows`, and `paths` finds the picture that the row names.

mod columns;
mod index;
mod json;
mod listing;
mod merging;
mod params;
mod paths;
mod records;
mod rows;
mod separators;
mod splits;
mod suggestion;

use std::path::Path;

use itertools::Itertools;

use self::rows::Row;
use self::splits::SplitKind;
use crate::dataset::{classes_of, labels_by_key};
use crate::spelling::class_key;
use crate::{Dataset, Error, Picture, Reader};

/// Returns whether a file is a table. Most JSON files are not, so their content is checked too.
pub(crate) fn is_table(path: &Path) -> bool {
    let has_extension =
        |extension: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));

    if !path.is_file() {
        return false;
    }
    if has_extension("json") {
        return Reader::default().has_labels(path);
    }
    ["csv", "tsv", "jsonl"].into_iter().any(has_extension)
}

impl Reader {
    /// Reads a dataset from the table `train`, with columns `path`, `label` and optionally `split`.
    ///
    /// All the rows of the table `test` go to the test split. Paths are relative to `root`, or to
    /// the table's folder if there is no `root`. Validation rows become the test split if there
    /// are no test rows, and are trained on otherwise.
    pub fn table(
        &self,
        train: &Path,
        test: Option<&Path>,
        root: Option<&Path>,
    ) -> Result<Dataset, Error> {
        let mut notes = Vec::new();
        let mut rows = self.read_rows(train, root, &mut notes)?;
        let mut classes = classes_of(rows.iter().flat_map(|row| &row.labels), train)?;

        if let Some(test) = test {
            let mut test_rows = self.read_rows(test, root, &mut notes)?;
            let test_classes = classes_of(test_rows.iter().flat_map(|row| &row.labels), test)?;

            add_new_classes(&mut classes, test_classes);
            add_missing_columns(&mut test_rows, &rows);
            add_missing_columns(&mut rows, &test_rows);
            rows.extend(test_rows.into_iter().map(|row| Row { split: SplitKind::Test, ..row }));
        }

        let held_out = choose_test_split(&rows, train, &mut notes);
        Ok(Dataset { notes, ..build_dataset(rows, classes, held_out) })
    }
}

/// Adds the `others` that `classes` lacks in any spelling, and keeps `classes` sorted.
fn add_new_classes(classes: &mut Vec<String>, others: Vec<String>) {
    let known = labels_by_key(classes);
    classes.extend(others.into_iter().filter(|class| !known.contains_key(&class_key(class))));
    classes.sort();
}

/// Gives `rows` an `NA` in each column that only the `other_table` has. A blank would not do, since
/// it means no in a column of `x` and blanks.
fn add_missing_columns(rows: &mut [Row], other_table: &[Row]) {
    let Some(other_row) = other_table.first() else { return };

    for (title, _) in &other_row.other_cells {
        let has_title = |row: &Row| row.other_cells.iter().any(|(own, _)| own == title);
        if !rows.first().is_some_and(has_title) {
            for row in rows.iter_mut() {
                row.other_cells.push((title.clone(), "NA".into()));
            }
        }
    }
}

/// Returns which rows form the test split, and notes what becomes of any validation rows.
fn choose_test_split(rows: &[Row], table: &Path, notes: &mut Vec<String>) -> SplitKind {
    let has_test_rows = rows.iter().any(|row| row.split == SplitKind::Test);
    let validation_rows = rows.iter().filter(|row| row.split == SplitKind::Validation).count();

    if validation_rows > 0 {
        let role = if has_test_rows {
            "trained on, since there are test rows too"
        } else {
            "the test split"
        };
        let table = table.display();
        notes.push(format!("The {validation_rows} validation rows of {table} are {role}"));
    }

    if has_test_rows { SplitKind::Test } else { SplitKind::Validation }
}

/// Puts the rows that are `held_out` in the test split, and all others in the training split.
fn build_dataset(rows: Vec<Row>, classes: Vec<String>, held_out: SplitKind) -> Dataset {
    let label_by_key = labels_by_key(&classes);
    let has_several = rows.iter().any(|row| row.labels.len() != 1);
    let mut dataset = Dataset { has_several, ..Dataset::empty(classes) };

    for row in rows {
        let split = if row.split == held_out { &mut dataset.test } else { &mut dataset.train };
        let labels = row.labels.iter().map(|name| label_by_key[&class_key(name)]);
        let labels = labels.sorted().dedup().collect_vec();

        if has_several {
            split.push(Picture::file(&row.file), 0);
            split.label_sets.push(labels);
        } else {
            split.push(Picture::file(&row.file), labels[0]);
        }

        for (title, cell) in &row.other_cells {
            split.set_last_cell(title, cell);
        }
    }
    dataset
}
