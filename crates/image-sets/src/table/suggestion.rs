//! Builds the error for a table whose columns are unclear, with a guess at the options to pass.

use std::cmp::Reverse;
use std::path::Path;

use csv::StringRecord;
use itertools::Itertools;

use super::index::PictureIndex;
use super::params::PARAMS;
use super::records::{candidate_parses, distinct_cells};
use crate::{Error, Reader, read_text};

/// The error lists at most this many titles.
const MAX_LISTED_TITLES: usize = 40;

impl Reader {
    /// Builds an error that lists the table's titles, and guesses which hold pictures and labels.
    ///
    /// It fails with another error if the table or the folder `root` cannot be read.
    pub(super) fn suggest_columns(&self, path: &Path, root: &Path) -> Result<Error, Error> {
        let records = widest_parse(&read_text(path)?);
        let titled = records.split_first();
        let titled = titled.filter(|(titles, _)| titles.len() > 1 && titles.iter().all_unique());
        let Some((titles, body)) = titled else {
            let problem = "its first row does not name each column once; \
                           title them path, label and optionally split";
            return Ok(Error::layout(path, problem));
        };

        let index = PictureIndex::build(root, self)?;
        let image = guess_image_column(body, titles.len(), &index);
        let label = guess_label_column(body, titles.len(), image);

        let problem = format!(
            "{}it is not clear which of its columns ({}) have the pictures and the labels; \
             name them",
            self.describe_missing_columns(titles),
            titles.iter().take(MAX_LISTED_TITLES).join(", ")
        );
        let options = format!(
            "--image-column {} --label-column {}",
            shell_argument(titles, image),
            shell_argument(titles, label)
        );
        Ok(Error::unclear(path, problem, options))
    }

    /// Writes a clause for each column that the user named and the table lacks.
    fn describe_missing_columns(&self, titles: &StringRecord) -> String {
        let named = self.image_column.iter().chain(&self.label_columns).chain(&self.split_column);
        named
            .filter(|name| !titles.iter().contains(&name.as_str()))
            .map(|name| format!("it has no column \"{name}\", and "))
            .join("")
    }
}

/// Parses the start of a table with the delimiter that gives its first row the most cells.
fn widest_parse(text: &str) -> Vec<StringRecord> {
    candidate_parses(text)
        .unwrap_or_default()
        .into_iter()
        .map(|records| records.take(PARAMS.suggestion_rows).collect_vec())
        .min_by_key(|records| Reverse(records.first().map(StringRecord::len)))
        .unwrap_or_default()
}

/// Returns the column in which the most cells name a picture that exists.
fn guess_image_column(body: &[StringRecord], width: usize, index: &PictureIndex) -> Option<usize> {
    (0..width).max_by_key(|&column| {
        let cells = distinct_cells(body, column);
        cells.iter().filter(|cell| index.look_up(cell).is_some()).count()
    })
}

/// Returns the first column whose values repeat as classes do. Words are preferred to numbers.
fn guess_label_column(body: &[StringRecord], width: usize, image: Option<usize>) -> Option<usize> {
    let max_classes = body.len() / PARAMS.min_rows_per_class;
    let has_numbers =
        |column| distinct_cells(body, column).iter().any(|cell| cell.parse::<f64>().is_ok());

    (0..width)
        .filter(|&column| Some(column) != image)
        .filter(|&column| (2..=max_classes).contains(&distinct_cells(body, column).len()))
        .min_by_key(|&column| has_numbers(column))
}

/// Quotes a column's title for a shell. Without a column, it gives a placeholder.
fn shell_argument(titles: &StringRecord, column: Option<usize>) -> String {
    let title = column.map_or("COLUMN", |column| &titles[column]);
    format!("'{}'", title.replace('\'', r"'\''"))
}
