//! Identifies which columns of a table hold the paths, the labels and the splits.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::findings::{guess_findings, reading_of};
use super::params::PARAMS;
use super::record::Record;
use super::records::distinct_cells;
use super::separators::label_separators;
use crate::splits::{SplitColumn, SplitKind};
use crate::walk::has_picture_extension;
use crate::{Reader, YesNo};

// Each list holds titles in the form that `title_key` gives, with the likeliest title first.
const PATH_TITLES: &[&str] = &[
    "path",
    "file",
    "filename",
    "fname",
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
const LABEL_TITLES: &[&str] = &[
    "label",
    "class",
    "category",
    "labels",
    "tags",
    "classname",
    "target",
    "choice",
    "choices",
    "rectanglelabels",
    "polygonlabels",
    "cls",
    "classid",
];
const SPLIT_TITLES: &[&str] = &[
    "split",
    "set",
    "subset",
    "isvalid",
    "isval",
    "isvalidation",
    "istest",
    "istrain",
    "istraining",
];
const BOX_TITLES: &[&str] = &["xmin", "x1", "x", "bbox", "xcenter"];
const PLURAL_LABEL_TITLES: &[&str] = &["labels", "tags"];

/// A column, with its title as the table spells it.
pub(super) struct NamedColumn {
    pub index: usize,
    pub title: Arc<str>,
}

/// How a table holds its labels.
pub(super) enum Labels {
    /// One column holds the names. A cell may have several if there are `separators`. With
    /// `takes_codes`, the classes are codes such as `EU`, so that `NA` is one too.
    Column { index: usize, separators: Option<String>, takes_codes: bool },
    /// One column holds a list of names for each picture.
    Lists { index: usize },
    /// Each class has a column of yes and no, such as 1 and 0, whose title is the class's name.
    Flags { columns: Vec<NamedColumn>, reading: YesNo },
}

impl Labels {
    /// Describes labels that are written by name in one column.
    fn in_column(body: &[Record], index: usize, has_plural_title: bool, reader: &Reader) -> Self {
        if body.iter().any(|record| record.list(index).is_some()) {
            return Self::Lists { index };
        }

        let is_code = |cell: &&str| {
            let is_capital_or_digit = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit();
            let has_letter = cell.contains(char::is_alphabetic);
            (2..=3).contains(&cell.len()) && has_letter && cell.bytes().all(is_capital_or_digit)
        };
        let cells = distinct_cells(body, index);
        let takes_codes =
            cells.contains("NA") && cells.iter().all(|cell| cell.is_empty() || is_code(cell));

        let separators = label_separators(body, index, has_plural_title, reader);
        Self::Column { index, separators, takes_codes }
    }

    fn uses_column(&self, column: usize) -> bool {
        match self {
            Self::Column { index, .. } | Self::Lists { index } => *index == column,
            Self::Flags { columns, .. } => columns.iter().any(|class| class.index == column),
        }
    }
}

/// The role of each column of a table.
pub(super) struct Columns {
    /// This is the index of the column that names the pictures.
    pub path: usize,
    pub labels: Labels,
    pub split: Option<SplitColumn>,
    /// This is the number of cells in the first row.
    pub count: usize,
    /// These titled columns have no role here, and are kept as metadata of the pictures.
    pub others: Vec<NamedColumn>,
    /// This is true if the first row holds titles, and false if it is already a picture's row.
    pub has_titles: bool,
    /// This is true for a table of bounding boxes, which has a row for each object in a picture.
    pub has_boxes: bool,
    /// This tells the user where the labels were found, if no title said so.
    pub note: Option<String>,
}

impl Columns {
    /// Identifies the columns, or returns `None` if those of the pictures or labels are unclear.
    pub(super) fn identify(records: &[Record], reader: &Reader) -> Option<Self> {
        let (first, body) = records.split_first()?;
        if starts_with_picture(first) {
            return Some(Self::untitled(records, reader));
        }

        let keys = first.iter().map(title_key).collect();
        TitledTable { titles: first, keys, body, reader }.identify_columns()
    }

    /// A table without titles has a path, then a label, and then perhaps a split. Or it has the
    /// four edges of a box between the path and the label.
    fn untitled(records: &[Record], reader: &Reader) -> Self {
        let first = &records[0];
        let has_boxes =
            first.len() == 6 && (1..5).all(|column| first[column].parse::<f64>().is_ok());
        let names_split =
            records.iter().any(|record| record.get(2).and_then(SplitKind::named).is_some())
                || first.get(2).is_some_and(|cell| !cell.is_empty());
        let has_split = names_split && !has_boxes;

        Self {
            path: 0,
            labels: Labels::in_column(records, if has_boxes { 5 } else { 1 }, false, reader),
            split: has_split.then(|| SplitColumn::new(2, "split")),
            count: if has_split { first.len().max(3) } else { first.len() },
            others: Vec::new(),
            has_titles: false,
            has_boxes,
            note: None,
        }
    }
}

/// A table whose first row holds titles, with the user's choices of columns.
struct TitledTable<'a> {
    titles: &'a Record,
    /// These are the titles in the form that `title_key` gives.
    keys: Vec<String>,
    body: &'a [Record],
    reader: &'a Reader,
}

impl TitledTable<'_> {
    fn identify_columns(&self) -> Option<Columns> {
        if self.repeats_a_known_title() {
            return None;
        }

        let path = match &self.reader.image_column {
            Some(title) => self.position(title)?,
            None => self.first_titled(PATH_TITLES)?,
        };
        let label_columns = self.titled_label_columns()?;
        let split = match self.reader.split_column.as_deref() {
            Some("none") => None,
            Some(title) => Some(self.position(title)?),
            None => self.guess_split_column(label_columns.first().copied()),
        };

        let mut others = (0..self.keys.len())
            .filter(|&column| column != path && Some(column) != split)
            .filter(|&column| !self.keys[column].is_empty())
            .collect_vec();
        let labels = match label_columns[..] {
            [] => self.guess_labels(&others)?,
            [only] => self.labels_in(only),
            _ => self.flags_in(&label_columns)?,
        };
        others.retain(|&column| !labels.uses_column(column));

        Some(Columns {
            path,
            note: label_columns.is_empty().then(|| self.describe_guess(&labels)),
            labels,
            split: split.map(|index| SplitColumn::new(index, &self.keys[index])),
            count: self.keys.len(),
            others: self.with_titles(&others),
            has_titles: true,
            has_boxes: self.first_titled(BOX_TITLES).is_some(),
        })
    }

    /// Returns whether a title such as `label` occurs twice, so that either column could be meant.
    fn repeats_a_known_title(&self) -> bool {
        let mut known = PATH_TITLES.iter().chain(LABEL_TITLES).chain(SPLIT_TITLES);
        known.any(|title| self.keys.iter().filter(|key| key == title).count() > 1)
    }

    /// Finds a column by its title. The very same title is preferred, since `A-` is not `A`.
    fn position(&self, title: &str) -> Option<usize> {
        if let Some(exact) = self.titles.iter().position(|own| own == title) {
            return Some(exact);
        }

        let wanted = title_key(title);
        self.keys.iter().position(|key| *key == wanted)
    }

    /// Returns the column of the first of these titles that the table has.
    fn first_titled(&self, titles: &[&str]) -> Option<usize> {
        titles.iter().find_map(|title| self.position(title))
    }

    /// Returns the label columns that the user named, or else one with a usual title, or else an
    /// empty list. It returns `None` if the table lacks a column that the user named.
    fn titled_label_columns(&self) -> Option<Vec<usize>> {
        if self.reader.label_columns.is_empty() {
            return Some(self.first_titled(LABEL_TITLES).into_iter().collect());
        }
        self.reader.label_columns.iter().map(|title| self.position(title)).collect()
    }

    /// Finds the column of splits by its title, or else as one that holds only names of splits.
    fn guess_split_column(&self, label_column: Option<usize>) -> Option<usize> {
        self.first_titled(SPLIT_TITLES).or_else(|| {
            (0..self.keys.len())
                .filter(|&column| Some(column) != label_column)
                .find(|&column| self.all_cells(column, |cell| SplitKind::named(cell).is_some()))
        })
    }

    /// Finds the labels among the `unused` columns, for a table in which no title names them.
    fn guess_labels(&self, unused: &[usize]) -> Option<Labels> {
        match *unused {
            [] => None,
            [only] => {
                let class_count = distinct_cells(self.body, only).len();
                let values_repeat = PARAMS.min_rows_per_class * class_count <= self.body.len();
                values_repeat.then(|| self.labels_in(only))
            }
            _ => self.flags_in(&guess_findings(self.body, unused, self.reader)?),
        }
    }

    /// Describes labels that have a column each.
    fn flags_in(&self, columns: &[usize]) -> Option<Labels> {
        let reading = reading_of(self.body, columns, self.reader)?;
        Some(Labels::Flags { columns: self.with_titles(columns), reading })
    }

    fn describe_guess(&self, labels: &Labels) -> String {
        match labels {
            Labels::Flags { columns, .. } => {
                let titles = columns.iter().map(|column| &column.title).join(", ");
                format!("a picture's labels are the columns in which it has a 1, of: {titles}")
            }
            Labels::Column { index, .. } | Labels::Lists { index } => {
                format!("the column \"{}\" is taken as the label", &self.titles[*index])
            }
        }
    }

    fn labels_in(&self, index: usize) -> Labels {
        let has_plural_title = PLURAL_LABEL_TITLES.contains(&self.keys[index].as_str());
        Labels::in_column(self.body, index, has_plural_title, self.reader)
    }

    /// Returns whether every row has a cell in the column, and that cell passes the test.
    fn all_cells(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        self.body.iter().all(|record| record.get(column).is_some_and(&test))
    }

    fn with_titles(&self, columns: &[usize]) -> Vec<NamedColumn> {
        columns
            .iter()
            .map(|&index| NamedColumn { index, title: self.titles[index].into() })
            .collect()
    }
}

/// Returns the form in which titles are compared, so that `File Name` equals `file_name`.
fn title_key(title: &str) -> String {
    title.to_lowercase().replace(|c: char| c.is_whitespace() || matches!(c, '_' | '-' | '"'), "")
}

/// Returns whether a record can be a table's first: a picture's row, or titles with one for paths.
pub(super) fn may_start_table(record: &Record, reader: &Reader) -> bool {
    let is_path_title = |title: &str| match &reader.image_column {
        Some(named) => title_key(named) == title_key(title),
        None => PATH_TITLES.contains(&title_key(title).as_str()),
    };
    starts_with_picture(record) || (record.len() >= 2 && record.iter().any(is_path_title))
}

/// Returns whether a record has a picture's file name in its first cell, and more cells after it.
pub(super) fn starts_with_picture(record: &Record) -> bool {
    record.len() >= 2 && has_picture_extension(Path::new(&record[0]))
}
