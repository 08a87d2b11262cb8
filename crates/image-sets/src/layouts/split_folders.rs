//! The layout that has class folders inside split folders: `train/CLASS/` and `test/CLASS/`.

use std::path::PathBuf;

use super::entries::{Entries, TEST_WORDS, TRAIN_WORDS, named};
use super::layout::Layout;
use crate::Reader;

/// Accepts a training folder that holds class folders. The test folder is optional.
pub(super) fn find(entries: &Entries, _: &Reader) -> Option<Layout> {
    let folders = &entries.folders;

    // A competition's test folder has no class folders, so it cannot be used for testing.
    let test = named(folders, &TEST_WORDS).find(|test| !Entries::of_split(test).folders.is_empty());
    let train = named(folders, &TRAIN_WORDS)
        .find(|train| holds_classes(&Entries::of_split(train), test))?;

    let train_folder = Entries::of_split(train).folder;
    let test_folder = test.map(|test| Entries::of_split(test).folder);
    let unused = folders.iter().filter(|&folder| folder != train && Some(folder) != test);
    Some(Layout::folders(&train_folder, test_folder).with_notes(unused))
}

/// Returns whether a folder named like "train" is a split with class folders, and not itself a
/// class of pictures of trains.
fn holds_classes(train: &Entries, test: Option<&PathBuf>) -> bool {
    let [only] = &train.folders[..] else { return !train.folders.is_empty() };

    // A lone folder is a class only if the test split has it among others, as in anomaly detection.
    let Some(test) = test else { return false };
    let is_in_test = only.file_name().is_some_and(|class| test.join(class).is_dir());
    is_in_test && Entries::of_split(test).folders.len() > 1
}
