//! `train/CLASS/` and `test/CLASS/`.

use super::entries::{Entries, TESTING, TRAINING, named};
use super::layout::Layout;

pub(super) fn find(Entries { folders, .. }: &Entries) -> Option<Layout> {
    // `train` can also be a class, and then it holds pictures.
    let train =
        named(folders, &TRAINING).find(|train| Entries::of_split(train).folders.len() > 1)?;
    let test = named(folders, &TESTING).find(|test| !Entries::of_split(test).folders.is_empty());
    let layout = Layout::folders(
        &Entries::of_split(train).folder,
        test.map(|test| Entries::of_split(test).folder),
    );
    Some(layout.explained(folders.iter().filter(|&folder| folder != train && Some(folder) != test)))
}
