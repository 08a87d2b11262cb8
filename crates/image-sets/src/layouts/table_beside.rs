//! The layout that has a table beside the pictures or their folder. Competitions use it, as in
//! `train.csv` with `train_images/`.

use std::path::PathBuf;

use super::entries::{Entries, TEST_WORDS, TRAIN_WORDS, named};
use super::layout::Layout;
use crate::Reader;

/// Accepts a folder with one table of labels, or with several of which one is named for training.
pub(super) fn find(entries: &Entries, reader: &Reader) -> Option<Layout> {
    let tables = tables_of_labels(entries, reader);
    let training_tables = Vec::from_iter(named(&tables, &TRAIN_WORDS));

    let train = match training_tables[..] {
        [only] => only,
        [] if tables.len() == 1 => &tables[0],
        _ => return None,
    };
    let test = named(&tables, &TEST_WORDS).find(|test| *test != train);

    let mut unused = Vec::from_iter(tables.iter());
    unused.retain(|&table| table != train && Some(table) != test);
    // With a table for training and none for testing, a test folder's pictures have no labels.
    if test.is_none() && !training_tables.is_empty() {
        unused.extend(named(&entries.folders, &TEST_WORDS));
    }

    Some(Layout::tables(train, test.cloned()).with_notes(unused.into_iter()))
}

/// Returns the tables that may hold the dataset's labels.
fn tables_of_labels(entries: &Entries, reader: &Reader) -> Vec<PathBuf> {
    // The labels in a competition's sample submission are made up.
    let submissions = Vec::from_iter(named(&entries.tables, &["submission"]));
    let mut tables = entries.tables.clone();
    tables.retain(|table| !submissions.contains(&table));

    // A lone table is kept even without labels, so that the error can say what it lacks.
    if tables.len() > 1 {
        tables.retain(|table| reader.has_labels(table));
    }
    tables
}
