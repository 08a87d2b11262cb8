//! The layout that has one folder for each class, and no splits.

use std::path::{Path, PathBuf};

use super::entries::{Entries, TEST_WORDS, TRAIN_WORDS, any_named, lowercase_name, named};
use super::layout::Layout;
use crate::Reader;

/// A folder with one of these names says what kind of file it holds, and is not a class.
const CONTAINER_NAMES: [&str; 3] = ["images", "imgs", "masks"];

/// Accepts two folders or more, unless they are splits or a table beside them has the labels.
pub(super) fn find(entries: &Entries, reader: &Reader) -> Option<Layout> {
    if entries.folders.len() < 2 || entries.holds_splits() || is_labelled_by_table(entries, reader)
    {
        return None;
    }

    let mut layout = Layout::folders(&entries.folder, None);
    if let Some(test) = entries.folders.iter().find_map(|class| test_folder_in(class)) {
        layout.warnings.push(format!(
            "{} counts as part of its class, not as a split; \
             to keep a split, lay folders out as train/CLASS and test/CLASS",
            test.display()
        ));
    }
    Some(layout)
}

/// Returns whether the labels seem to be in a table beside the folders, and not in their names.
fn is_labelled_by_table(entries: &Entries, reader: &Reader) -> bool {
    let Entries { folders, tables, .. } = entries;
    if tables.is_empty() {
        return false;
    }

    let user_named_columns = reader.image_column.is_some() || !reader.label_columns.is_empty();
    let has_training_pair = any_named(tables, &TRAIN_WORDS) && any_named(folders, &TRAIN_WORDS);

    user_named_columns
        || has_training_pair
        || any_named(folders, &CONTAINER_NAMES)
        || folders.iter().all(|folder| is_storage_folder(folder))
}

/// Returns whether a name such as `part_1` or `images2` only divides up the files for storage.
fn is_storage_folder(folder: &Path) -> bool {
    let letters = lowercase_name(folder).replace(|c: char| !c.is_alphabetic(), "");
    letters.ends_with("part") || letters.ends_with("batch") || CONTAINER_NAMES.contains(&&*letters)
}

fn test_folder_in(class: &Path) -> Option<PathBuf> {
    named(&Entries::of(class).folders, &TEST_WORDS).next().cloned()
}
