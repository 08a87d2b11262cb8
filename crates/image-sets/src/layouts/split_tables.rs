//! A table in each split's folder: Hugging Face's `train/metadata.csv`, or Roboflow's `train/_classes.csv`.

use std::path::PathBuf;

use super::entries::{Entries, TESTING, TRAINING, named};
use super::layout::Layout;
use crate::Reader;

pub(super) fn find<'a>(Entries { folders, .. }: &'a Entries, reader: &Reader) -> Option<Layout> {
    let with_table = |split: &'a PathBuf| only_table(split, reader).map(|table| (split, table));
    let (train, train_table) = named(folders, &TRAINING).find_map(with_table)?;
    let (test, test_table) = named(folders, &TESTING).find_map(with_table).unzip();
    let unused = folders.iter().filter(|&folder| folder != train && Some(folder) != test);
    Some(Layout::tables(&train_table, test_table).explained(unused))
}

fn only_table(split: &std::path::Path, reader: &Reader) -> Option<PathBuf> {
    let mut tables = Entries::of_split(split).tables;
    if tables.len() > 1 {
        tables.retain(|table| reader.has_labels(table));
    }
    tables.pop().filter(|_| tables.is_empty())
}
