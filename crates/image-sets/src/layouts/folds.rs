//! Recognises folds for cross-validation, laid out as `fold_0/CLASS/`, `fold_1/CLASS/` and so on.

use std::path::{Path, PathBuf};

use super::entries::{Entries, TEST_WORDS, named};

/// One fold of a dataset, or the whole of a dataset that has no folds.
pub(crate) struct Fold {
    pub name: Option<String>,
    /// This folder holds the fold's class folders.
    pub folder: PathBuf,
}

impl Fold {
    /// Stands for a dataset that is not divided into folds.
    pub(crate) fn unnamed(folder: &Path) -> Self {
        Self { name: None, folder: folder.into() }
    }
}

/// Returns the folds in `folder`, if it has at least two and no other folders.
pub(crate) fn find_folds(folder: &Path) -> Option<Vec<Fold>> {
    let folders = Entries::of(folder).folders;
    let folds: Vec<Fold> = folders.iter().map(|path| read_fold(path)).collect::<Option<_>>()?;
    (folds.len() > 1).then_some(folds)
}

fn read_fold(path: &Path) -> Option<Fold> {
    let name = path.file_name()?.to_str().filter(|name| is_fold_name(name))?;

    // If a fold has splits, only its test split is its own. Its training split repeats the others.
    let entries = Entries::of(path);
    let test = named(&entries.folders, &TEST_WORDS).next().filter(|_| entries.holds_splits());

    let folder = test.unwrap_or(&entries.folder).clone();
    Some(Fold { name: Some(name.into()), folder })
}

/// Returns whether a name is "fold" with a number. A number alone is more likely to be a class.
fn is_fold_name(name: &str) -> bool {
    let without_word = name.to_lowercase().replacen("fold", "", 1);
    let number = without_word.trim_matches(['_', '-', ' ']);
    number.parse::<u32>().is_ok() && name.parse::<u32>().is_err()
}
