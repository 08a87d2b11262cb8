//! Works out how a user's dataset is laid out. Each layout is one file with a function `find`.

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
pub(crate) use self::folds::{Fold, find_folds};
pub use self::layout::Layout;
use crate::{Error, Reader, Watcher};

/// A function that recognises one layout, and returns `None` for a folder of any other.
type Finder = fn(&Entries, &Reader) -> Option<Layout>;

/// The layouts are tried in this order, and the first that fits is taken.
const LAYOUTS: [Finder; 4] =
    [split_folders::find, split_tables::find, class_folders::find, table_beside::find];

/// The search goes at most this many folders deep, since links could lead it on for ever.
const MAX_SEARCH_DEPTH: usize = 8;

/// Finds the labelled pictures in a folder, a table or an archive, which is unpacked under `cache`.
pub fn find_layout(path: &Path, cache: &Path, watcher: &dyn Watcher) -> Result<Layout, Error> {
    Reader::default().find_layout(path, cache, watcher)
}

impl Reader {
    /// Works like [`find_layout`], but respects this reader's columns and exclusions.
    pub fn find_layout(
        &self,
        path: &Path,
        cache: &Path,
        watcher: &dyn Watcher,
    ) -> Result<Layout, Error> {
        if path.metadata().map_err(Error::io(path))?.is_dir() {
            return self.search_folder(path, Vec::new());
        }

        let Some(folder) = packed::unpack_if_archive(path, cache, watcher)? else {
            return Ok(Layout::tables(path, None));
        };
        let note = format!("{} is unpacked in {}", path.display(), folder.display());
        self.search_folder(&folder, vec![note])
    }

    /// Tries each layout on `root`, and then inside any folder that only wraps the dataset. The
    /// `notes` go before those of the layout that is found.
    fn search_folder(&self, root: &Path, mut notes: Vec<String>) -> Result<Layout, Error> {
        let mut entries = Entries::of(root);

        for _ in 0..MAX_SEARCH_DEPTH {
            entries.folders.retain(|path| !self.excludes(root, path));
            entries.tables.retain(|path| !self.excludes(root, path));

            if let Some(mut layout) = LAYOUTS.iter().find_map(|find| find(&entries, self)) {
                if entries.folder != root {
                    notes.push(format!("The dataset is read from {}", entries.folder.display()));
                }
                layout.notes.splice(..0, notes);
                return Ok(layout);
            }

            let Some(inner) = packed::enter_wrapper(&entries) else { break };
            entries = inner;
        }

        match entries.no_layout_error() {
            Some(error) => Err(error),
            None => Ok(Layout::folders(&entries.folder, None)),
        }
    }
}
