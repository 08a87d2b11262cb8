//! A folder per class.

use std::path::PathBuf;

use super::entries::{Entries, TESTING, TRAINING, named};
use super::layout::Layout;
use crate::Reader;

/// Folders that say what is in them, and not of which class.
const CONTAINERS: [&str; 3] = ["images", "imgs", "masks"];

pub(super) fn find(entries: &Entries, reader: &Reader) -> Option<Layout> {
    let Entries { folder, folders, tables } = entries;
    let is_described = !tables.is_empty()
        && (named(tables, &TRAINING).next().is_some()
            && named(folders, &TRAINING).next().is_some()
            || named(folders, &CONTAINERS).next().is_some());
    // A table beside folders such as `part_1` and `part_2` says what their pictures are.
    let stem = |path: &PathBuf| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
            .replace(|c: char| !c.is_alphabetic(), "")
    };
    let are_parts = folders.iter().all(|path| {
        ["part", "batch"].iter().any(|word| stem(path).ends_with(word))
            || CONTAINERS.contains(&&*stem(path))
    });
    let is_described = is_described
        || !tables.is_empty()
            && (are_parts || reader.image_column.is_some() || !reader.label_columns.is_empty());
    if folders.len() < 2 || entries.holds_splits() || is_described {
        return None;
    }
    let mut layout = Layout::folders(folder, None);
    if let Some(test) = folders
        .iter()
        .find_map(|class| named(&Entries::of(class).folders, &TESTING).next().cloned())
    {
        layout.warnings.push(format!("{} counts as part of its class, not as a split; to keep a split, lay folders out as train/CLASS and test/CLASS", test.display()));
    }
    Some(layout)
}
