use std::path::{Path, PathBuf};

/// Where a dataset's labelled pictures are.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// Whether its splits are for [`table`](crate::Reader::table), and not for [`folders`](crate::Reader::folders).
    pub is_table: bool,
    /// The training split, or the only one.
    pub train: PathBuf,
    /// The test split, if it has its own folder or file.
    pub test: Option<PathBuf>,
    /// How it was read, a sentence each.
    pub notes: Vec<String>,
    /// What is not used as its name suggests.
    pub warnings: Vec<String>,
}

impl Layout {
    pub(super) fn folders(train: &Path, test: Option<PathBuf>) -> Self {
        Self { is_table: false, train: train.into(), test, notes: Vec::new(), warnings: Vec::new() }
    }

    pub(super) fn tables(train: &Path, test: Option<PathBuf>) -> Self {
        Self { is_table: true, ..Self::folders(train, test) }
    }

    /// Says which splits were found, and that the `unused` are not among them.
    pub(super) fn explained<'a>(mut self, unused: impl Iterator<Item = &'a PathBuf>) -> Self {
        let train = self.train.display();
        self.notes.push(match &self.test {
            Some(test) => {
                format!("{train} is the training split, and {} the test split", test.display())
            }
            None => format!("The labels are read from {train}"),
        });
        let warning = |unused: &PathBuf| {
            format!(
                "{train} is taken as the training split, and {} is not used; name other splits in data.train and data.test",
                unused.display()
            )
        };
        self.warnings.extend(unused.map(warning));
        self
    }
}
