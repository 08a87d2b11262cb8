//! Lists the folders inside a folder, and tells what their names mean.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::splits::SplitKind;
use crate::walk::is_litter;

/// A folder with one of these names says what kind of file it holds, and is not a class.
const CONTAINER_NAMES: [&str; 6] =
    ["images", "imgs", "img", "masks", "jpegimages", "segmentationclass"];
/// A message lists at most this many files or folders.
const MAX_LISTED_NAMES: usize = 6;

/// Lists the folders directly inside one, sorted and without litter. One that cannot be read counts
/// as empty.
pub(crate) fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let paths = entries.filter(|entry| !is_litter(&entry.file_name())).map(|entry| entry.path());
    paths.filter(|path| path.is_dir()).sorted().collect()
}

/// Returns the first of the paths whose name mentions this split.
pub(crate) fn named_for(paths: &[PathBuf], split: SplitKind) -> Option<&PathBuf> {
    paths.iter().find(|path| SplitKind::in_name(path) == Some(split))
}

/// Returns the folder to test on, if there is one for training too. Both are needed because "train"
/// alone may be a class, beside "bus".
pub(crate) fn held_out_folder(folders: &[PathBuf]) -> Option<&PathBuf> {
    named_for(folders, SplitKind::Train)?;
    named_for(folders, SplitKind::Test).or_else(|| named_for(folders, SplitKind::Validation))
}

/// Returns whether a folder's name only says what kind of file it holds.
pub(crate) fn is_container(folder: &Path) -> bool {
    CONTAINER_NAMES.contains(&letters_of(folder).as_str())
}

/// Returns the word that names such as `batch_1` and `Batch2` share, if each is it and a number.
pub(crate) fn series_word(folders: &[PathBuf]) -> Option<String> {
    let has_number = |folder: &PathBuf| name_of(folder).contains(|c: char| c.is_ascii_digit());
    let word = folders.iter().map(|folder| letters_of(folder)).all_equal_value().ok()?;
    (folders.len() > 1 && folders.iter().all(has_number)).then_some(word)
}

/// Returns the letters in the name of a file or folder, in lower case.
pub(crate) fn letters_of(path: &Path) -> String {
    name_of(path).to_lowercase().replace(|c: char| !c.is_alphabetic(), "")
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Names the first few paths for a message, as they are seen from `root`.
pub(crate) fn list_names(paths: &[PathBuf], root: &Path) -> String {
    let names = paths.iter().map(|path| path.strip_prefix(root).unwrap_or(path).display());
    names.take(MAX_LISTED_NAMES).join(", ")
}
