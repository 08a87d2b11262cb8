//! The result of looking for a dataset in a folder.

use std::path::{Path, PathBuf};

/// Where a dataset's labelled pictures are.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// Whether the splits are tables, to be read with [`table`](crate::Reader::table). Otherwise
    /// they are folders, to be read with [`folders`](crate::Reader::folders).
    pub is_table: bool,
    /// The training split, or the only split.
    pub train: PathBuf,
    /// The test split, if it has its own folder or file.
    pub test: Option<PathBuf>,
    /// Sentences that tell the user how the dataset is read.
    pub notes: Vec<String>,
    /// Sentences about files and folders that are not used as their names suggest.
    pub warnings: Vec<String>,
}

impl Layout {
    pub(super) fn folders(train: &Path, test: Option<PathBuf>) -> Self {
        Self { is_table: false, train: train.into(), test, notes: Vec::new(), warnings: Vec::new() }
    }

    pub(super) fn tables(train: &Path, test: Option<PathBuf>) -> Self {
        Self { is_table: true, ..Self::folders(train, test) }
    }

    /// Adds a note that names the splits, and a warning for each path that is `unused`.
    pub(super) fn with_notes<'a>(mut self, unused: impl Iterator<Item = &'a PathBuf>) -> Self {
        let train = self.train.display();

        self.notes.push(match &self.test {
            Some(test) => {
                format!("{train} is the training split, and {} the test split", test.display())
            }
            None => format!("The labels are read from {train}"),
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
