//! Lists what a folder holds, and recognises the names of splits.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::Error;
use crate::table::is_table;
use crate::walk::is_litter;

pub(super) const TRAIN_WORDS: [&str; 2] = ["train", "training"];
/// The order matters, since a test split is preferred to a validation split.
pub(super) const TEST_WORDS: [&str; 5] = ["test", "testing", "val", "valid", "validation"];
/// One of these may follow a split's name with no separator, as in `TrainSet`.
const WORD_SUFFIXES: [&str; 6] = ["", "set", "data", "dataset", "images", "imgs"];
/// An error lists at most this many folders or tables.
const MAX_LISTED_NAMES: usize = 6;

/// The folders and tables directly inside a folder, sorted and without litter.
pub(super) struct Entries {
    pub folder: PathBuf,
    pub folders: Vec<PathBuf>,
    pub tables: Vec<PathBuf>,
}

impl Entries {
    /// Lists a folder. One that cannot be read counts as empty.
    pub(super) fn of(folder: &Path) -> Self {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let paths =
            entries.filter(|entry| !is_litter(&entry.file_name())).map(|entry| entry.path());

        let (folders, mut tables): (Vec<_>, Vec<_>) =
            paths.sorted().partition(|path| path.is_dir());
        tables.retain(|file| is_table(file));
        Self { folder: folder.into(), folders, tables }
    }

    /// Lists a split's folder. It looks inside `train/train`, which unpacking often leaves.
    pub(super) fn of_split(folder: &Path) -> Self {
        let entries = Self::of(folder);
        match &entries.folders[..] {
            [only] if only.file_name() == folder.file_name() => Self::of(only),
            _ => entries,
        }
    }

    /// Returns whether there are folders for both training and testing. Both are needed because
    /// "train" alone may be a class, beside "bus".
    pub(super) fn holds_splits(&self) -> bool {
        any_named(&self.folders, &TRAIN_WORDS) && any_named(&self.folders, &TEST_WORDS)
    }

    /// Explains why a folder with splits or tables fits no layout. A folder with neither gets no
    /// error here, since reading it as class folders will give a better one.
    pub(super) fn no_layout_error(&self) -> Option<Error> {
        let found = if !self.tables.is_empty() {
            format!(
                "it has no class folders, and it is not clear which of its tables ({}) has the \
                 labels",
                list_names(&self.tables)
            )
        } else if self.holds_splits() {
            format!(
                "it holds the splits {}, with no class folders in them and no table of labels",
                list_names(&self.folders)
            )
        } else {
            return None;
        };

        let example = self.tables.first().cloned().unwrap_or(self.folder.join("labels.csv"));
        let problem = format!(
            "{found}; put each class in a folder, or name a table of labels, as in: \
             explain --images {}",
            example.display()
        );
        Some(Error::layout(&self.folder, problem))
    }
}

fn list_names(paths: &[PathBuf]) -> String {
    let names = paths.iter().map(|path| path.file_name().unwrap_or_default().display());
    names.take(MAX_LISTED_NAMES).join(", ")
}

/// Returns the paths whose names contain one of `words`, as `seg_train` and `TrainSet` contain
/// "train". Those that contain an earlier word come first.
pub(super) fn named<'a>(
    paths: &'a [PathBuf],
    words: &'a [&str],
) -> impl Iterator<Item = &'a PathBuf> {
    words.iter().flat_map(move |word| paths.iter().filter(move |path| name_has_word(path, word)))
}

/// Returns whether the name of any of the paths contains one of `words`.
pub(super) fn any_named(paths: &[PathBuf], words: &[&str]) -> bool {
    named(paths, words).next().is_some()
}

fn name_has_word(path: &Path, word: &str) -> bool {
    lowercase_name(path)
        .split(|c: char| !c.is_alphabetic())
        .filter_map(|part| part.strip_prefix(word))
        .any(|suffix| WORD_SUFFIXES.contains(&suffix))
}

pub(super) fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
