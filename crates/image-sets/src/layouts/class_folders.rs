//! A folder per class.

use super::entries::{Entries, TESTING, TRAINING, named};
use super::layout::Layout;

/// Folders that say what is in them, and not of which class.
const CONTAINERS: [&str; 3] = ["images", "imgs", "masks"];

pub(super) fn find(entries: &Entries) -> Option<Layout> {
    let Entries { folder, folders, tables } = entries;
    let is_described = !tables.is_empty()
        && (named(tables, &TRAINING).next().is_some()
            && named(folders, &TRAINING).next().is_some()
            || named(folders, &CONTAINERS).next().is_some());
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
