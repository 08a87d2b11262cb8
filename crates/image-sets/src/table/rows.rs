//! What one row of a table says.

use std::path::Path;
use std::sync::Arc;

use csv::StringRecord;
use itertools::Itertools;

use super::columns::{Columns, Labels, Part, flag};
use crate::walk::has_picture_extension;

/// What spreadsheets, R, pandas and databases write for a missing value.
const MISSING: [&str; 14] = [
    "", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "NA", "N/A", "n/a", "<NA>", "NaN", "nan",
    "NULL", "null",
];

pub(super) struct Row {
    pub file: String,
    pub labels: Vec<String>,
    pub part: Part,
    /// The other columns, by title.
    pub cells: Vec<(Arc<str>, String)>,
}

impl Columns {
    pub(super) fn row(&self, record: &StringRecord) -> Result<Row, String> {
        if record.iter().skip(self.count).any(|cell| !cell.is_empty()) {
            return Err(
                "has more cells than the first row; put a cell that holds a separator in quotes"
                    .into(),
            );
        }
        let later_lines = record.iter().flat_map(|cell| cell.split(['\n', '\r']).skip(1));
        if later_lines
            .flat_map(|line| line.split([',', ';', '\t']))
            .any(|text| has_picture_extension(Path::new(text.trim())))
        {
            return Err("opens a quote that swallows the rows after it; close the quote".into());
        }
        let cell = |column, title| match record.get(column).unwrap_or_default() {
            text if MISSING.contains(&text) => {
                Err(format!("has no {title}, but \"{text}\"; fill it in, or remove the row"))
            }
            text if text.contains(['\n', '\r']) => {
                Err(format!("has a line break in its {title}; remove it, or close the quote"))
            }
            // A space before a quote hides it from the reader.
            text => Ok(text
                .strip_prefix('"')
                .and_then(|inside| inside.strip_suffix('"'))
                .unwrap_or(text)),
        };

        let split = self.split.map_or(Ok("train"), |(column, _)| cell(column, "split"))?;
        let by_flag = self.split.and_then(|(_, flagged)| {
            Some(if flag(Some(split))? { flagged?[1] } else { flagged?[0] })
        });
        let part = Part::named(split)
            .or(by_flag)
            .ok_or_else(|| format!("has the split \"{split}\"; write train, val or test"))?;
        // A list made on Windows parts its folders with backslashes.
        let file = cell(self.path, "path")?.replace('\\', "/");
        let labels: Vec<_> = match &self.labels {
            Labels::Column(column, Some(_)) if record.get(*column).is_none_or(str::is_empty) => {
                Vec::new()
            }
            Labels::Column(column, Some(marks)) => {
                let parts = cell(*column, "label")?.split(|c| marks.contains(c));
                parts
                    .map(|part| part.trim_matches(['[', ']', '\'', '"', ' ']))
                    .filter(|part| !part.is_empty())
                    .collect()
            }
            Labels::Column(column, None) => vec![cell(*column, "label")?],
            Labels::Flags(classes) => {
                let is_set = |(column, name): &(usize, String)| {
                    flag(record.get(*column))
                        .ok_or(format!("has neither 0 nor 1 under \"{name}\"; fill it in"))
                };
                let set: Vec<bool> = classes.iter().map(is_set).try_collect()?;
                classes
                    .iter()
                    .zip(set)
                    .filter(|(_, is_set)| *is_set)
                    .map(|((_, name), _)| name.as_str())
                    .collect()
            }
        };
        let labels = labels.iter().map(|label| label.split_whitespace().join(" ")).collect();
        let other = |(column, title): &(usize, Arc<str>)| {
            (
                title.clone(),
                record
                    .get(*column)
                    .filter(|cell| !MISSING.contains(cell))
                    .unwrap_or_default()
                    .into(),
            )
        };
        Ok(Row { file, labels, part, cells: self.others.iter().map(other).collect() })
    }
}
