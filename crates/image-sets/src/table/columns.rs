//! Which column holds what.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use csv::StringRecord;
use itertools::Itertools;

use crate::Reader;
use crate::walk::has_picture_extension;

/// Each list has the likeliest title first.
const PATH_TITLES: &str = "path file filename fname filepath image imagepath picture imagename imagefile img imageid imgid id";
const LABEL_TITLES: &str =
    "label class category labels tags classname target choice choices rectanglelabels";
const SPLIT_TITLES: &str = "split set subset isvalid isval isvalidation istest istrain istraining";
const BOX_TITLES: &str = "xmin x1 x bbox xcenter";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Train,
    Validation,
    Test,
}

impl Part {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name.to_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validation" => Some(Self::Validation),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }
}

pub(super) enum Labels {
    /// With the characters that part several labels, if it has any.
    Column(usize, Option<String>),
    /// A column per class, with its name.
    Flags(Vec<(usize, String)>),
}

pub(super) struct Columns {
    pub path: usize,
    pub labels: Labels,
    /// With what 0 and 1 stand for, if it may hold those.
    pub split: Option<(usize, Option<[Part; 2]>)>,
    pub count: usize,
    pub others: Vec<(usize, Arc<str>)>,
    pub are_titled: bool,
    /// Whether a picture has a row for each thing in it.
    pub has_boxes: bool,
    /// Where the labels were found, unless a title said so.
    pub note: Option<String>,
}

fn key(title: &str) -> String {
    title.to_lowercase().replace(|c: char| c.is_whitespace() || matches!(c, '_' | '-' | '"'), "")
}

pub(super) fn starts_with_picture(record: &StringRecord) -> bool {
    record.len() >= 2 && has_picture_extension(Path::new(&record[0]))
}

pub(super) fn flag(cell: Option<&str>) -> Option<bool> {
    match cell?.to_lowercase().as_str() {
        "0" | "0.0" | "false" | "no" => Some(false),
        "1" | "1.0" | "true" | "yes" => Some(true),
        _ => None,
    }
}

impl Columns {
    /// Whether the table proper may start here, under any title or remarks.
    pub(super) fn may_start_at(record: &StringRecord, reader: &Reader) -> bool {
        let named = reader.image_column.as_deref().map(key);
        let is_of_paths = |title: &str| {
            named.as_deref().unwrap_or(PATH_TITLES).split(' ').contains(&&*key(title))
        };
        starts_with_picture(record) || record.len() >= 2 && record.iter().any(is_of_paths)
    }

    pub(super) fn of(records: &[StringRecord], reader: &Reader) -> Option<Self> {
        let (first, body) = records.split_first()?;
        let count = first.len();
        if starts_with_picture(first) {
            let split = first.get(2).filter(|cell| !cell.is_empty()).map(|_| (2, None));
            let labels = Labels::Column(1, separators(records, 1, false, reader));
            return Some(Self {
                path: 0,
                labels,
                split,
                count,
                others: Vec::new(),
                are_titled: false,
                has_boxes: false,
                note: None,
            });
        }
        let titles = first.iter().map(key).collect_vec();
        let position = |name: &str| titles.iter().position(|title| *title == key(name));
        let is_repeated = |name: &str| titles.iter().filter(|title| *title == name).count() > 1;
        if [PATH_TITLES, LABEL_TITLES, SPLIT_TITLES]
            .iter()
            .flat_map(|list| list.split(' '))
            .any(is_repeated)
        {
            return None;
        }
        let usual = |list: &str| list.split(' ').find_map(position);
        let path = reader.image_column.as_deref().map_or_else(|| usual(PATH_TITLES), position)?;
        let named: Vec<usize> =
            reader.label_columns.iter().map(|name| position(name)).collect::<Option<_>>()?;
        let label = named.first().copied().or_else(|| usual(LABEL_TITLES));
        // A column that holds nothing but splits is the split, whatever its title.
        let holds_splits = |&column: &usize| {
            Some(column) != label
                && body.iter().all(|record| record.get(column).and_then(Part::named).is_some())
        };
        let split = match reader.split_column.as_deref() {
            Some("none") => None,
            Some(name) => Some(position(name)?),
            None => usual(SPLIT_TITLES).or_else(|| (0..count).find(holds_splits)),
        };
        let others = (0..count)
            .filter(|&column| column != path && Some(column) != split && !titles[column].is_empty())
            .collect_vec();
        let holds_flags =
            |&column: &usize| body.iter().all(|record| flag(record.get(column)).is_some());
        let flags = |columns: &[usize]| {
            Labels::Flags(
                columns.iter().map(|&column| (column, first[column].to_owned())).collect(),
            )
        };
        let column = |at: usize| {
            Labels::Column(
                at,
                separators(body, at, ["labels", "tags"].contains(&&*titles[at]), reader),
            )
        };
        let (labels, note) = match (label, &others[..]) {
            _ if named.len() > 1 => (flags(&named), None),
            (Some(label), _) => (column(label), None),
            (None, [_, _, ..]) if others.iter().all(holds_flags) => {
                (flags(&others), Some("a picture's label is the column in which it has a 1".into()))
            }
            // Captions and measurements hardly ever repeat.
            (None, &[only]) if 2 * distinct(body, only).len() <= body.len() => (
                column(only),
                Some(format!("the column \"{}\" is taken as the label", &first[only])),
            ),
            _ => return None,
        };
        let is_other = |column: &usize| match &labels {
            Labels::Column(label, _) => label != column,
            Labels::Flags(classes) => classes.iter().all(|(class, _)| class != column),
        };
        let others = others
            .into_iter()
            .filter(is_other)
            .map(|column| (column, first[column].into()))
            .collect();
        let flagged = |column: usize| match &titles[column] {
            title if title.contains("train") => Some([Part::Test, Part::Train]),
            title if title.contains("val") => Some([Part::Train, Part::Validation]),
            title => title.contains("test").then_some([Part::Train, Part::Test]),
        };
        let (split, has_boxes) =
            (split.map(|column| (column, flagged(column))), usual(BOX_TITLES).is_some());
        Some(Self { path, labels, split, count, others, are_titled: true, has_boxes, note })
    }
}

pub(super) fn distinct(records: &[StringRecord], column: usize) -> HashSet<&str> {
    records.iter().filter_map(|record| record.get(column)).collect()
}

/// A comma or a space may be part of a name, as in "church, indoor", so the other labels decide.
fn separators(
    body: &[StringRecord],
    column: usize,
    is_plural: bool,
    reader: &Reader,
) -> Option<String> {
    if let Some(given) = &reader.label_separator {
        return (given != "none").then(|| given.replace("space", " "));
    }
    let cells = distinct(body, column);
    let has_commas = cells.iter().any(|cell| {
        let is_list = is_plural || cell.starts_with('[') || !cell.contains(", ");
        cell.contains(',')
            && (is_list && cell.replace(',', ".").parse::<f64>().is_err()
                || cell.split(',').any(|part| cells.contains(part.trim())))
    });
    // "glass dirty" and "metal dirty", beside "glass" and "metal".
    let added = cells
        .iter()
        .filter_map(|cell| cell.rsplit_once(' '))
        .filter(|(start, _)| cells.contains(start));
    let has_spaces = !added.map(|(_, word)| word).all_unique()
        || cells
            .iter()
            .any(|cell| cell.contains(' ') && cell.split(' ').all(|part| cells.contains(part)));
    let marks = ['|', ';']
        .into_iter()
        .filter(|&mark| cells.iter().any(|cell| cell.contains(mark)))
        .chain(has_commas.then_some(','));
    Some(String::from_iter(marks))
        .filter(|marks| !marks.is_empty())
        .or(has_spaces.then(|| " ".into()))
}
