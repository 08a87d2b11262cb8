//! The layout that has a table in each split's folder, such as Hugging Face's `train/metadata.csv`
//! or Roboflow's `train/_classes.csv`.

use std::path::{Path, PathBuf};

use super::entries::{Entries, TEST_WORDS, TRAIN_WORDS, named};
use super::layout::Layout;
use crate::Reader;

/// Accepts a training folder that holds one table of labels. The test folder is optional.
pub(super) fn find<'a>(entries: &'a Entries, reader: &Reader) -> Option<Layout> {
    let folders = &entries.folders;
    let with_table = |split: &'a PathBuf| only_table(split, reader).map(|table| (split, table));

    let (train, train_table) = named(folders, &TRAIN_WORDS).find_map(with_table)?;
    let (test, test_table) = named(folders, &TEST_WORDS).find_map(with_table).unzip();

    let unused = folders.iter().filter(|&folder| folder != train && Some(folder) != test);
    Some(Layout::tables(&train_table, test_table).with_notes(unused))
}

/// Returns the split's only table or, if it has several, the only one that has labels.
fn only_table(split: &Path, reader: &Reader) -> Option<PathBuf> {
    let mut tables = Entries::of_split(split).tables;
    if tables.len() > 1 {
        tables.retain(|table| reader.has_labels(table));
    }

    if tables.len() == 1 { tables.pop() } else { None }
}
