//! The result of looking for a dataset in a folder.

use std::path::{Path, PathBuf};

use crate::splits::SplitKind;
use crate::walk::extension_of;

/// What says which class a picture has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LayoutKind {
    /// Its folder does. The splits are read with [`folders`](crate::Reader::folders).
    Folders,
    /// A table in CSV or JSON Lines does. The splits are read with [`table`](crate::Reader::table).
    Table,
    /// Annotations, lists, shards or arrays do. These are read with that function too.
    Annotated,
}

/// Where a dataset's labelled pictures are.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// What holds the labels.
    pub kind: LayoutKind,
    /// The training split, or the file or folder that has all the splits.
    pub train: PathBuf,
    /// The test split, if it has its own folder or file.
    pub test: Option<PathBuf>,
    /// The validation split, if there is a test split too. It is trained on.
    pub validation: Option<PathBuf>,
    /// The folder from which the pictures' paths start, unless that is the labels' own.
    pub root: Option<PathBuf>,
    /// The dataset's own file of `id name` lines, if its classes are ids.
    pub names: Option<PathBuf>,
    /// Sentences that tell the user how the dataset is read.
    pub notes: Vec<String>,
    /// Sentences about files and folders that are not used as their names suggest.
    pub warnings: Vec<String>,
}

impl Layout {
    pub(super) fn of_folders(train: &Path) -> Self {
        Self {
            kind: LayoutKind::Folders,
            train: train.into(),
            test: None,
            validation: None,
            root: None,
            names: None,
            notes: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub(super) fn of_labels(train: &Path) -> Self {
        let is_table = !train.is_dir() && matches!(&*extension_of(train), "csv" | "tsv" | "jsonl");
        let kind = if is_table { LayoutKind::Table } else { LayoutKind::Annotated };
        Self { kind, ..Self::of_folders(train) }
    }

    /// Sets the splits beside the training split. A lone validation split is tested on.
    pub(super) fn with_splits(self, split: impl Fn(SplitKind) -> Option<PathBuf>) -> Self {
        match (split(SplitKind::Test), split(SplitKind::Validation)) {
            (None, validation) => Self { test: validation, ..self },
            (test, validation) => Self { test, validation, ..self },
        }
    }

    /// Iterates over the files or folders of the splits.
    pub(super) fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.train].into_iter().chain(&self.validation).chain(&self.test)
    }

    /// Adds a note that names the splits, and a warning for each path that is `unused`.
    pub(super) fn with_notes<'a>(mut self, unused: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let train = self.train.display();

        self.notes.push(match (&self.test, self.kind) {
            (Some(test), _) => {
                format!("{train} is the training split, and {} the test split", test.display())
            }
            (None, LayoutKind::Folders) => format!("The classes are the folders in {train}"),
            (None, _) => format!("The labels are read from {train}"),
        });

        for path in unused {
            self.warnings.push(format!(
                "{train} is taken as the training split, and {} is not used; \
                 name other splits in data.train and data.test",
                path.display()
            ));
        }
        self
    }
}
