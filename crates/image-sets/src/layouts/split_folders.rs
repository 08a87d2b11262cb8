//! `train/CLASS/` and `test/CLASS/`.

use std::path::PathBuf;

use super::entries::{Entries, TESTING, TRAINING, named};
use super::layout::Layout;
use crate::Reader;

pub(super) fn find(Entries { folders, .. }: &Entries, _: &Reader) -> Option<Layout> {
    // `train` can also be a class, and then it holds pictures.
    let test = named(folders, &TESTING).find(|test| !Entries::of_split(test).folders.is_empty());
    let is_shared = |class: &PathBuf| {
        test.zip(class.file_name()).is_some_and(|(test, name)| {
            test.join(name).is_dir() && Entries::of_split(test).folders.len() > 1
        })
    };
    let has_classes = |train: &&PathBuf| match &Entries::of_split(train).folders[..] {
        [only] => is_shared(only),
        several => !several.is_empty(),
    };
    let train = named(folders, &TRAINING).find(has_classes)?;
    let layout = Layout::folders(
        &Entries::of_split(train).folder,
        test.map(|test| Entries::of_split(test).folder),
    );
    Some(layout.explained(folders.iter().filter(|&folder| folder != train && Some(folder) != test)))
}
