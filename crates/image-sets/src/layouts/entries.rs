//! What a folder holds, and which of its names speak of a split.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::table::is_table;
use crate::walk::is_litter;

pub(super) const TRAINING: [&str; 2] = ["train", "training"];
/// A test split is preferred to a validation split.
pub(super) const TESTING: [&str; 5] = ["test", "testing", "val", "valid", "validation"];
/// What may follow a split's name with no gap, as in `TrainSet`.
const ENDINGS: [&str; 6] = ["", "set", "data", "dataset", "images", "imgs"];

/// Sorted, and without litter.
pub(super) struct Entries {
    pub folder: PathBuf,
    pub folders: Vec<PathBuf>,
    pub tables: Vec<PathBuf>,
}

impl Entries {
    pub(super) fn of(folder: &Path) -> Self {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut paths = Vec::from_iter(
            entries.filter(|entry| !is_litter(&entry.file_name())).map(|entry| entry.path()),
        );
        paths.sort();
        let (folders, files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_dir());
        Self {
            folder: folder.into(),
            folders,
            tables: files.into_iter().filter(|file| is_table(file)).collect(),
        }
    }

    /// Unpacking an archive often leaves `train/train`.
    pub(super) fn of_split(folder: &Path) -> Self {
        let entries = Self::of(folder);
        match &entries.folders[..] {
            [only] if only.file_name() == folder.file_name() => Self::of(only),
            _ => entries,
        }
    }

    /// "train" alone may be a class, beside "bus". Beside "test" it is not.
    pub(super) fn holds_splits(&self) -> bool {
        named(&self.folders, &TRAINING).next().is_some()
            && named(&self.folders, &TESTING).next().is_some()
    }

    /// For a folder of no layout: what was found, unless all that it lacks is more class folders.
    pub(super) fn refusal(&self) -> Option<Error> {
        let names = |paths: &[PathBuf]| {
            Vec::from_iter(
                paths
                    .iter()
                    .take(6)
                    .map(|path| path.file_name().unwrap_or_default().display().to_string()),
            )
            .join(", ")
        };
        let found = match (&self.tables[..], self.holds_splits()) {
            ([], false) => return None,
            ([], true) => format!(
                "it holds the splits {}, with no class folders in them and no table of labels",
                names(&self.folders)
            ),
            (tables, _) => format!(
                "it has no class folders, and it is not clear which of its tables ({}) has the labels",
                names(tables)
            ),
        };
        Some(Error::layout(
            &self.folder,
            format!(
                "{found}; put each class in a folder, or name a table of labels, as in: explain --images {}",
                self.tables.first().unwrap_or(&self.folder.join("labels.csv")).display()
            ),
        ))
    }
}

/// The paths that have one of `words` in their name, such as `seg_train` or `TrainSet`, by the words' order.
pub(super) fn named<'a>(
    paths: &'a [PathBuf],
    words: &'a [&str],
) -> impl Iterator<Item = &'a PathBuf> {
    words.iter().flat_map(move |word| {
        paths.iter().filter(move |path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            name.split(|c: char| !c.is_alphabetic())
                .any(|part| part.strip_prefix(word).is_some_and(|rest| ENDINGS.contains(&rest)))
        })
    })
}
