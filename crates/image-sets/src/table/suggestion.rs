//! Builds the error for a table whose columns are unclear, with a guess at the options to pass.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::findings::{could_hold_classes, holds_answers};
use super::params::PARAMS;
use super::record::{PLACE_TITLE, Record, SPLIT_TITLE};
use super::records::{candidate_parses, distinct_cells};
use crate::error::quoted;
use crate::rows::PictureIndex;
use crate::splits::SplitKind;
use crate::{Error, Reader, read_text};

/// The error lists at most this many titles.
const MAX_LISTED_TITLES: usize = 40;

impl Reader {
    /// Builds an error that lists the table's titles, and guesses which hold pictures and labels.
    ///
    /// It fails with another error if the folder `root` cannot be read.
    pub(super) fn suggest_columns(
        &self,
        records: &[Record],
        path: &Path,
        root: &Path,
    ) -> Result<Error, Error> {
        let titled = records[..records.len().min(PARAMS.suggestion_rows)].split_first();
        let titled = titled.filter(|(titles, _)| titles.len() > 1 && titles.iter().all_unique());
        let Some((titles, body)) = titled else {
            let problem = "its first row does not name each column once; \
                           title them path, label and optionally split";
            return Ok(Error::layout(path, problem));
        };

        let own_column = titles.iter().position(|title| title == PLACE_TITLE);
        let image = match own_column {
            Some(_) => own_column,
            None => guess_image_column(body, titles.len(), &PictureIndex::build(root, self)?),
        };

        let problem = format!(
            "{}it is not clear which of its columns ({}) have the pictures and the labels; \
             name them",
            self.describe_missing_columns(titles),
            titles.iter().take(MAX_LISTED_TITLES).join(", ")
        );
        let mut options = self.guess_label_option(titles, body, image);
        if own_column.is_none() {
            options = format!("--image-column {} {options}", shell_argument(titles, image));
        }
        Ok(Error::unclear(path, problem, options))
    }

    /// Suggests a column of classes, or else the columns of yes and no.
    fn guess_label_option(&self, titles: &Record, body: &[Record], image: Option<usize>) -> String {
        let answers = (0..titles.len()).filter(|&column| holds_answers(body, column, self));
        let answers = answers.collect_vec();
        let label = guess_label_column(body, titles, image);

        if answers.len() > 1 && label.is_none_or(|column| answers.contains(&column)) {
            let names = answers.iter().map(|&column| &titles[column]).join(",");
            return format!("--label-columns {}", quoted(names));
        }
        format!("--label-column {}", shell_argument(titles, label))
    }

    /// For a table whose columns are unclear, returns each column that could hold classes, as pairs
    /// of a picture under `root` and its cell. It looks only at the first rows.
    pub(crate) fn possible_labels(
        &self,
        path: &Path,
        root: &Path,
    ) -> Result<Vec<Vec<(PathBuf, String)>>, Error> {
        let records = self.first_records(path)?;
        let Some((titles, body)) = records.split_first() else { return Ok(Vec::new()) };
        let index = PictureIndex::build(root, self)?;
        let Some(image) = guess_image_column(body, titles.len(), &index) else {
            return Ok(Vec::new());
        };

        let pair = |record: &Record, column: usize| {
            let file = index.look_up(record.get(image)?)?.files.iter().exactly_one().ok()?;
            Some((file.clone(), record.get(column)?.to_owned()))
        };
        let is_split =
            |column| distinct_cells(body, column).iter().all(|it| SplitKind::named(it).is_some());
        let columns = (0..titles.len())
            .filter(|&it| it != image && !is_split(it) && could_hold_classes(body, it));
        Ok(columns.map(|column| body.iter().filter_map(|it| pair(it, column)).collect()).collect())
    }

    /// Returns whether a table has several columns of yes and no that are filled in.
    pub(crate) fn has_answers(&self, path: &Path) -> bool {
        let records = self.first_records(path).unwrap_or_default();
        let Some((titles, body)) = records.split_first() else { return false };
        (0..titles.len()).filter(|&column| holds_answers(body, column, self)).count() > 1
    }

    /// Parses the start of a table with the delimiter that gives its first row the most cells.
    pub(super) fn first_records(&self, path: &Path) -> Result<Vec<Record>, Error> {
        let text = read_text(path)?;
        let parses =
            candidate_parses(&text, self).map_err(|problem| Error::layout(path, problem))?;

        let starts = parses.into_iter().map(|it| it.take(PARAMS.suggestion_rows).collect_vec());
        let widest = starts.min_by_key(|records| Reverse(records.first().map(|first| first.len())));
        Ok(widest.unwrap_or_default())
    }

    /// Writes a clause for each column that the user named and the table lacks.
    fn describe_missing_columns(&self, titles: &Record) -> String {
        let named = self.image_column.iter().chain(&self.label_columns).chain(&self.split_column);
        named
            .filter(|name| !titles.iter().contains(&name.as_str()))
            .map(|name| format!("it has no column \"{name}\", and "))
            .join("")
    }
}

/// Returns the column in which the most cells name a picture that exists.
fn guess_image_column(body: &[Record], width: usize, index: &PictureIndex) -> Option<usize> {
    (0..width).max_by_key(|&column| {
        let cells = distinct_cells(body, column);
        cells.iter().filter(|cell| index.look_up(cell).is_some()).count()
    })
}

/// Returns the first column whose values repeat as classes do. Words are preferred to numbers.
fn guess_label_column(body: &[Record], titles: &Record, image: Option<usize>) -> Option<usize> {
    let max_classes = body.len() / PARAMS.min_rows_per_class;
    let has_numbers =
        |column| distinct_cells(body, column).iter().any(|cell| cell.parse::<f64>().is_ok());

    (0..titles.len())
        .filter(|&column| Some(column) != image && &titles[column] != SPLIT_TITLE)
        .filter(|&column| (2..=max_classes).contains(&distinct_cells(body, column).len()))
        .min_by_key(|&column| has_numbers(column))
}

/// Quotes a column's title for a shell. Without a column, it gives a placeholder.
fn shell_argument(titles: &Record, column: Option<usize>) -> String {
    let title = column.map_or("COLUMN", |column| &titles[column]);
    quoted(title)
}
