//! What a dataset says about its pictures, whatever its format.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::splits::SplitKind;

/// What a dataset says about one picture.
pub(crate) struct Row {
    /// This is the path as the dataset has it, but with forward slashes.
    pub written_path: String,
    /// This is the picture's path on this computer. It is empty until the pictures are located.
    pub file: PathBuf,
    pub labels: Vec<String>,
    /// The picture is not known to have these labels, or to lack them.
    pub unknown_labels: Vec<String>,
    pub split: SplitKind,
    /// Each pair holds the title and the cell of a further column, such as the picture's group.
    pub other_cells: Vec<(Arc<str>, String)>,
}

impl Row {
    /// Starts the row of a training picture that has yet to be located.
    pub(crate) fn written(path: &str, labels: Vec<String>) -> Self {
        Self {
            // A file that was made on Windows separates folders with backslashes.
            written_path: path.replace('\\', "/"),
            file: PathBuf::new(),
            labels,
            unknown_labels: Vec::new(),
            split: SplitKind::Train,
            other_cells: Vec::new(),
        }
    }

    /// Starts the row of a training picture whose file is known.
    pub(crate) fn located(file: PathBuf, labels: Vec<String>) -> Self {
        Self { file, ..Self::written("", labels) }
    }

    pub(crate) fn is_located(&self) -> bool {
        !self.file.as_os_str().is_empty()
    }
}

/// The rows of one file or folder.
#[derive(Default)]
pub(crate) struct Rows {
    /// Messages name this file or folder.
    pub source: PathBuf,
    pub rows: Vec<Row>,
    /// Whether the labels are those of things that were marked in the pictures. A picture
    /// without a label may then simply not have been annotated.
    pub are_annotations: bool,
    /// Whether there is a row for each thing, so that a picture has the labels of all its rows.
    pub has_boxes: bool,
    /// Whether the labels are the cells of a column, which might hold anything.
    pub are_cells: bool,
    /// If each label has a column, the titles of those.
    pub label_columns: Vec<String>,
    /// The titles of the further columns that every row has.
    pub titles: Vec<Arc<str>>,
    /// Sentences that tell the user what had to be inferred.
    pub notes: Vec<String>,
    /// The files that lie among class folders, but are not pictures of a class.
    pub left_out: Vec<PathBuf>,
}

impl Rows {
    pub(crate) fn new(source: &Path, rows: Vec<Row>) -> Self {
        Self { source: source.into(), rows, ..Self::default() }
    }

    pub(crate) fn of_annotations(source: &Path, rows: Vec<Row>) -> Self {
        Self { are_annotations: true, ..Self::new(source, rows) }
    }

    /// Iterates over the labels of all the rows, with repeats.
    pub(crate) fn labels(&self) -> impl Iterator<Item = &String> + Clone {
        self.rows.iter().flat_map(|row| &row.labels)
    }

    /// Removes the rows that are `unwanted`, and returns their number.
    pub(crate) fn remove(&mut self, unwanted: impl Fn(&Row) -> bool) -> usize {
        self.rows.extract_if(.., |row| unwanted(row)).count()
    }
}
