//! A table beside its pictures or their folder, as competitions have: `train.csv` and `train_images/`.

use super::entries::{Entries, TESTING, TRAINING, named};
use super::layout::Layout;
use crate::Reader;

pub(super) fn find(entries: &Entries, reader: &Reader) -> Option<Layout> {
    let mut tables = entries.tables.clone();
    // Its labels are made up.
    let examples = Vec::from_iter(named(&tables, &["submission"]).cloned());
    tables.retain(|table| !examples.contains(table));
    // A lone table is taken even so, and its refusal then says what it lacks.
    if tables.len() > 1 {
        tables.retain(|table| reader.has_labels(table));
    }
    let train = match (&Vec::from_iter(named(&tables, &TRAINING))[..], &tables[..]) {
        (&[train], _) | ([], [train]) => train,
        _ => return None,
    };
    let test = named(&tables, &TESTING).find(|test| *test != train);
    let unlabelled = named(&entries.folders, &TESTING)
        .filter(|_| test.is_none() && named(&tables, &TRAINING).next().is_some());
    let unused = tables.iter().filter(|&table| table != train && Some(table) != test);
    Some(Layout::tables(train, test.cloned()).explained(unused.chain(unlabelled)))
}
