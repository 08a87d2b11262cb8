//! `fold_0/CLASS/`, `fold_1/CLASS/` and so on.

use std::path::{Path, PathBuf};

use super::entries::{Entries, TESTING, named};

/// Each fold's name and the folder of its classes, if the folder holds only folds. Of a fold that has
/// splits, that is the test split, since its training split repeats the other folds.
pub(crate) fn fold_folders(folder: &Path) -> Option<Vec<(String, PathBuf)>> {
    let fold = |path: &PathBuf| {
        let (name, inside) = (path.file_name()?.to_str()?, Entries::of(path));
        let number = name
            .to_lowercase()
            .replacen("fold", "", 1)
            .trim_matches(['_', '-', ' '])
            .parse::<u32>();
        let test = named(&inside.folders, &TESTING).next().filter(|_| inside.holds_splits());
        (number.is_ok() && name.parse::<u32>().is_err())
            .then(|| (name.into(), test.unwrap_or(path).clone()))
    };
    Entries::of(folder)
        .folders
        .iter()
        .map(fold)
        .collect::<Option<Vec<_>>>()
        .filter(|folds| folds.len() > 1)
}
