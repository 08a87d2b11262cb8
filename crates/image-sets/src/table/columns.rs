//! Which column holds what.

use std::path::Path;
use std::sync::Arc;

use csv::StringRecord;

use crate::walk::has_picture_extension;

/// Each list has the likeliest title first.
const PATH_TITLES: [&str; 13] = [
    "path",
    "file",
    "filename",
    "filepath",
    "image",
    "imagepath",
    "picture",
    "imagename",
    "imagefile",
    "img",
    "imageid",
    "imgid",
    "id",
];
const LABEL_TITLES: [&str; 6] = ["label", "class", "category", "labels", "classname", "target"];
const SPLIT_TITLES: [&str; 3] = ["split", "set", "subset"];
/// What spreadsheets, R, pandas and databases write for a missing value.
const MISSING: [&str; 14] = [
    "", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "NA", "N/A", "n/a", "<NA>", "NaN", "nan",
    "NULL", "null",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Train,
    Validation,
    Test,
}

impl Part {
    fn named(name: &str) -> Option<Self> {
        match name.to_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validation" => Some(Self::Validation),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }
}

pub(super) struct Row {
    pub file: String,
    pub label: String,
    pub part: Part,
    /// The other columns, by title.
    pub cells: Vec<(Arc<str>, String)>,
}

enum Labels {
    Column(usize),
    /// A column per class, with its name.
    OneHot(Vec<(usize, String)>),
}

pub(super) struct Columns {
    path: usize,
    labels: Labels,
    split: Option<usize>,
    count: usize,
    others: Vec<(usize, Arc<str>)>,
    pub are_titled: bool,
    /// Where the labels were found, unless a title said so.
    pub note: Option<String>,
}

fn titles(record: &StringRecord) -> Vec<String> {
    record
        .iter()
        .map(|cell| {
            cell.to_lowercase()
                .replace(|c: char| c.is_whitespace() || matches!(c, '_' | '-' | '"'), "")
        })
        .collect()
}

fn starts_with_picture(record: &StringRecord) -> bool {
    record.len() >= 2 && has_picture_extension(Path::new(&record[0]))
}

fn flag(cell: Option<&str>) -> Option<bool> {
    match cell?.to_lowercase().as_str() {
        "0" | "0.0" | "false" => Some(false),
        "1" | "1.0" | "true" => Some(true),
        _ => None,
    }
}

impl Columns {
    /// Whether the table proper may start here, under any title or remarks.
    pub(super) fn may_start_at(record: &StringRecord) -> bool {
        starts_with_picture(record)
            || record.len() >= 2
                && titles(record).iter().any(|title| PATH_TITLES.contains(&title.as_str()))
    }

    pub(super) fn of(records: &[StringRecord]) -> Option<Self> {
        let (first, body) = records.split_first()?;
        let count = first.len();
        if starts_with_picture(first) {
            let split = first.get(2).filter(|cell| !cell.is_empty()).map(|_| 2);
            return Some(Self {
                path: 0,
                labels: Labels::Column(1),
                split,
                count,
                others: Vec::new(),
                are_titled: false,
                note: None,
            });
        }
        let titles = titles(first);
        let position = |name: &&str| titles.iter().position(|title| title == name);
        let last_position = |name: &&str| titles.iter().rposition(|title| title == name);
        if PATH_TITLES
            .iter()
            .chain(&LABEL_TITLES)
            .chain(&SPLIT_TITLES)
            .any(|name| position(name) != last_position(name))
        {
            return None;
        }
        let find = |names: &[&str]| names.iter().find_map(position);
        let (path, label) = (find(&PATH_TITLES)?, find(&LABEL_TITLES));
        // A column that holds nothing but splits is the split, whatever its title.
        let holds_splits = |&column: &usize| {
            Some(column) != label
                && body.iter().all(|record| record.get(column).and_then(Part::named).is_some())
        };
        let split = find(&SPLIT_TITLES).or_else(|| (0..count).find(holds_splits));
        let others = Vec::from_iter((0..count).filter(|&column| {
            column != path && Some(column) != split && !titles[column].is_empty()
        }));
        let holds_flags =
            |&column: &usize| body.iter().all(|record| flag(record.get(column)).is_some());
        let (labels, note) = match (label, &others[..]) {
            (_, [_, _, ..]) if others.iter().all(holds_flags) && label.is_none() => (
                Labels::OneHot(
                    others.iter().map(|&column| (column, first[column].to_owned())).collect(),
                ),
                Some("a picture's label is the column in which it has a 1".into()),
            ),
            (Some(column), _) => (Labels::Column(column), None),
            // Captions and measurements hardly ever repeat.
            (None, &[only]) if repeats(body, only) => (
                Labels::Column(only),
                Some(format!("the column \"{}\" is taken as the label", &first[only])),
            ),
            _ => return None,
        };
        let is_other = |column: &usize| matches!(labels, Labels::Column(label) if label != *column);
        let others = others
            .into_iter()
            .filter(is_other)
            .map(|column| (column, first[column].into()))
            .collect();
        Some(Self { path, labels, split, count, others, are_titled: true, note })
    }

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
        let split = self.split.map_or(Ok("train"), |column| cell(column, "split"))?;
        let part = Part::named(split)
            .ok_or_else(|| format!("has the split \"{split}\"; write train, val or test"))?;
        // A list made on Windows parts its folders with backslashes.
        let file = cell(self.path, "path")?.replace('\\', "/");
        let label = match &self.labels {
            Labels::Column(column) => {
                cell(*column, "label")?.split_whitespace().collect::<Vec<_>>().join(" ")
            }
            Labels::OneHot(classes) => {
                let set =
                    classes.iter().filter(|(column, _)| flag(record.get(*column)) == Some(true));
                Vec::from_iter(set.map(|(_, name)| name.as_str())).join("|")
            }
        };
        if label.is_empty() {
            return Err("has no label; put a 1 in its class's column, or remove the row".into());
        }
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
        Ok(Row { file, label, part, cells: self.others.iter().map(other).collect() })
    }
}

fn repeats(records: &[StringRecord], column: usize) -> bool {
    let distinct: std::collections::HashSet<_> =
        records.iter().map(|record| record.get(column)).collect();
    2 * distinct.len() <= records.len()
}
