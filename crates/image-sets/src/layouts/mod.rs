//! Tells how a user's dataset is laid out. Each layout is one file with a function `find`.

mod class_folders;
mod entries;
mod folds;
mod layout;
mod packed;
mod split_folders;
mod split_tables;
mod table_beside;

use std::path::Path;

use self::entries::Entries;
pub(crate) use self::folds::fold_folders;
pub use self::layout::Layout;
use crate::{Error, Reader, Watcher};

/// Gives nothing if the folder is not of this layout.
type Finder = fn(&Entries, &Reader) -> Option<Layout>;

/// The first that fits is taken.
const LAYOUTS: [Finder; 4] =
    [split_folders::find, split_tables::find, class_folders::find, table_beside::find];

/// Finds the labelled pictures in a folder, a table or an archive, which is unpacked under `cache`.
pub fn find_layout(path: &Path, cache: &Path, watcher: &dyn Watcher) -> Result<Layout, Error> {
    Reader::default().find_layout(path, cache, watcher)
}

impl Reader {
    /// As [`find_layout`], with what this reader knows.
    pub fn find_layout(
        &self,
        path: &Path,
        cache: &Path,
        watcher: &dyn Watcher,
    ) -> Result<Layout, Error> {
        let (mut folder, mut notes) = (path.to_owned(), Vec::new());
        if !path.metadata().map_err(Error::io(path))?.is_dir() {
            let Some(unpacked) = packed::unpacked(path, cache, watcher)? else {
                return Ok(Layout::tables(path, None));
            };
            notes.push(format!("{} is unpacked in {}", path.display(), unpacked.display()));
            folder = unpacked;
        }
        let mut entries = Entries::of(&folder);
        for _ in 0..packed::MOST_WRAPPERS {
            [&mut entries.folders, &mut entries.tables]
                .into_iter()
                .for_each(|paths| paths.retain(|path| !self.excludes(&folder, path)));
            if let Some(mut layout) = LAYOUTS.iter().find_map(|find| find(&entries, self)) {
                if entries.folder != folder {
                    notes.push(format!("The dataset is read from {}", entries.folder.display()));
                }
                layout.notes.splice(..0, notes);
                return Ok(layout);
            }
            let Some(inner) = packed::wrapped(&entries) else { break };
            entries = inner;
        }
        entries.refusal().map_or_else(|| Ok(Layout::folders(&entries.folder, None)), Err)
    }
}
