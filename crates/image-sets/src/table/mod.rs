//! Datasets listed in a table, as spreadsheets, competitions and labelling tools save it.

mod columns;
mod json;
mod paths;
mod records;
mod rows;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use csv::StringRecord;
use itertools::Itertools;

use self::columns::{Columns, Labels, Part, distinct, starts_with_picture};

use self::rows::Row;
use crate::dataset::{classes_of, labels_by_key};
use crate::reader::{note_unlabelled, placeholders};
use crate::spelling::class_key;
use crate::{Dataset, Error, Picture, Reader, read_text};

/// Rows above the titles that are passed over, at most.
const PREAMBLE: usize = 10;

pub(crate) fn is_table(path: &Path) -> bool {
    let is_named =
        |ending: &str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending));
    // Most JSON files are no tables.
    path.is_file()
        && (["csv", "tsv", "jsonl"].into_iter().any(is_named)
            || is_named("json") && Reader::default().has_labels(path))
}

impl Reader {
    /// Reads the columns `path`, `label` and optionally `split` of `train`, and of `test`, whose rows
    /// are all for testing. Paths are relative to `root`, or else to their file. Validation rows are
    /// the test split if there is no other, and are otherwise trained on.
    pub fn table(
        &self,
        train: &Path,
        test: Option<&Path>,
        root: Option<&Path>,
    ) -> Result<Dataset, Error> {
        let mut notes = Vec::new();
        let mut rows = self.rows(train, root, &mut notes)?;
        let mut classes = classes_of(rows.iter().flat_map(|(row, _)| &row.labels), train)?;
        if let Some(test) = test {
            let (tests, known) = (self.rows(test, root, &mut notes)?, labels_by_key(&classes));
            let tested = classes_of(tests.iter().flat_map(|(row, _)| &row.labels), test)?;
            classes
                .extend(tested.into_iter().filter(|class| !known.contains_key(&class_key(class))));
            classes.sort();
            rows.extend(
                tests.into_iter().map(|(row, file)| (Row { part: Part::Test, ..row }, file)),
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
            notes.push(format!(
                "The {validation} validation rows of {} are {role}",
                train.display()
            ));
        }
        let (labels, has_several) =
            (labels_by_key(&classes), rows.iter().any(|(row, _)| row.labels.len() != 1));
        let mut dataset = Dataset { notes, has_several, ..Dataset::empty(classes) };
        for (row, file) in rows {
            let split = if row.part == tested { &mut dataset.test } else { &mut dataset.train };
            let set = row
                .labels
                .iter()
                .map(|label| labels[&class_key(label)])
                .sorted()
                .dedup()
                .collect_vec();
            split.push(Picture::file(&file), if has_several { 0 } else { set[0] });
            split.label_sets.extend(has_several.then_some(set));
            row.cells.iter().for_each(|(title, cell)| split.note(title, cell));
        }
        Ok(dataset)
    }

    /// The columns, and the records under their titles.
    fn open(&self, path: &Path) -> Result<Option<(Columns, Vec<StringRecord>)>, Error> {
        let text = read_text(path)?;
        for mut records in
            records::readings(&text).map_err(|problem| Error::layout(path, problem))?
        {
            let start = Vec::from_iter(records.by_ref().take(PREAMBLE));
            let Some(first) = start.iter().position(|record| Columns::may_start_at(record, self))
            else {
                continue;
            };
            // Titles that we do not know are no remark, unless only a label and a split lie under them.
            let is_plain = |record: &StringRecord| {
                record.iter().skip(2).all(|cell| cell.is_empty() || Part::named(cell).is_some())
            };
            let is_titled = first > 0
                && starts_with_picture(&start[first])
                && start[first - 1].len() == start[first].len()
                && !is_plain(&start[first]);
            let first = first - usize::from(is_titled);
            let records = Vec::from_iter(start.into_iter().skip(first).chain(records));
            if let Some(columns) = Columns::of(&records, self) {
                let body = records.into_iter().skip(columns.are_titled.into()).collect();
                return Ok(Some((columns, body)));
            }
        }
        Ok(None)
    }

    /// Whether it has a column of pictures and one of labels.
    pub(crate) fn has_labels(&self, path: &Path) -> bool {
        matches!(self.open(path), Ok(Some(_)))
    }

    /// Lists its titles, and guesses which are meant.
    fn unclear_columns(&self, path: &Path, root: &Path) -> Result<Error, Error> {
        let text = read_text(path)?;
        let readings = records::readings(&text)
            .into_iter()
            .flatten()
            .map(|records| records.take(2000).collect_vec());
        let records = readings
            .min_by_key(|records| std::cmp::Reverse(records.first().map(StringRecord::len)))
            .unwrap_or_default();
        let Some((titles, body)) = records
            .split_first()
            .filter(|(titles, _)| titles.len() > 1 && titles.iter().all_unique())
        else {
            return Ok(Error::layout(
                path,
                "its first row does not name each column once; title them path, label and optionally split",
            ));
        };
        let (index, values) =
            (paths::Index::of(root, self)?, |column: usize| distinct(body, column));
        let image = (0..titles.len()).max_by_key(|&column| {
            values(column).iter().filter(|cell| !index.nearest(cell).1.is_empty()).count()
        });
        let is_label = |&column: &usize| {
            Some(column) != image && (2..=body.len() / 2).contains(&values(column).len())
        };
        let label = (0..titles.len())
            .filter(is_label)
            .min_by_key(|&column| values(column).iter().any(|cell| cell.parse::<f64>().is_ok()));
        let [image, label] = [image, label]
            .map(|column| column.map_or("COLUMN", |column| &titles[column]).replace('\'', r"'\''"));
        let asked = self.image_column.iter().chain(&self.label_columns).chain(&self.split_column);
        let missing = asked
            .filter(|name| !titles.iter().contains(&name.as_str()))
            .map(|name| format!("it has no column \"{name}\", and "))
            .join("");
        let problem = format!(
            "{missing}it is not clear which of its columns ({}) have the pictures and the labels; name them",
            titles.iter().take(40).join(", ")
        );
        Ok(Error::unclear(
            path,
            problem,
            format!("--image-column '{image}' --label-column '{label}'"),
        ))
    }

    fn rows(
        &self,
        path: &Path,
        root: Option<&Path>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<(Row, PathBuf)>, Error> {
        let beside = path.with_file_name("");
        let root = root.unwrap_or(&beside);
        let Some((columns, records)) = self.open(path)? else {
            return Err(self.unclear_columns(path, root)?);
        };
        let refuse = |record: &StringRecord, problem: String| {
            let line = record.position().map_or(0, csv::Position::record) + 1;
            Error::layout(path, format!("row {line} {problem}"))
        };
        let mut rows: Vec<Row> = records
            .iter()
            .map(|record| columns.row(record).map_err(|problem| refuse(record, problem)))
            .try_collect()?;
        if rows.is_empty() {
            return Err(Error::layout(path, "it lists no pictures; add a row for each"));
        }
        let is_one_each =
            self.label_columns.len() < 2 && rows.iter().all(|row| row.labels.len() < 2);
        if let Some(at) = rows
            .iter()
            .position(|row| is_one_each && row.labels.is_empty())
            .filter(|_| matches!(columns.labels, Labels::Flags(_)))
        {
            return Err(refuse(
                &records[at],
                "has no label; put a 1 in its class's column, or remove the row".into(),
            ));
        }
        notes.extend(columns.note.iter().map(|note| format!("In {}, {note}", path.display())));
        if let Labels::Column(_, Some(marks)) = &columns.labels {
            notes.push(format!("In {}, \"{marks}\" parts a picture's labels; --label-separator none makes each cell one class", path.display()));
        }
        let unlabelled = placeholders(
            rows.iter().flat_map(|row| &row.labels).unique().collect_vec().into_iter(),
        );
        let count = rows
            .extract_if(.., |row| row.labels.iter().any(|label| unlabelled.contains(label)))
            .count();
        notes.extend(note_unlabelled(count, &unlabelled));
        let (files, listed) = (paths::find(&rows, path, (root, self), notes)?, rows.len());
        let kept = rows
            .into_iter()
            .zip(files)
            .filter(|(_, file)| !self.excludes(root, file))
            .collect_vec();
        notes.extend(
            (kept.len() < listed).then(|| {
                format!("{} rows of {} are excluded", listed - kept.len(), path.display())
            }),
        );
        let (count, merged) = (kept.len(), merged(kept, columns.has_boxes));
        notes.extend((merged.len() < count).then(|| {
            format!(
                "The {count} rows of {} are of {} pictures, and each counts once",
                path.display(),
                merged.len()
            )
        }));
        Ok(merged)
    }
}

/// A row per picture. Without boxes, rows that disagree stay apart, since one of them is a mistake.
fn merged(rows: Vec<(Row, PathBuf)>, has_boxes: bool) -> Vec<(Row, PathBuf)> {
    let (mut merged, mut firsts) = (Vec::<(Row, PathBuf)>::new(), HashMap::new());
    for (row, file) in rows {
        let first = *firsts
            .entry((file.clone(), row.part, (!has_boxes).then(|| row.labels.clone())))
            .or_insert(merged.len());
        match merged.get_mut(first) {
            Some((first, _)) => {
                first.labels = first.labels.iter().chain(&row.labels).unique().cloned().collect()
            }
            None => merged.push((row, file)),
        }
    }
    merged
}
