//! Gives a run its own copy of the table.
//!
//! An audit or a fix needs the labels that the run was trained on, and the user goes on labelling.

use std::path::{Path, PathBuf};

use explain_base::files::digest;
use explain_base::output::{Destination, read_or_empty, replace_if_unchanged};
use explain_base::{Error, Result};

/// A copy of the table in the folder that a run is about to be saved in.
pub(super) struct Snapshot {
    pub folder: PathBuf,
    pub file: PathBuf,
    is_new: bool,
}

impl Snapshot {
    pub fn save(table: &str, destination: &Destination) -> Result<Self> {
        let folder = match destination {
            Destination::Named(folder) => folder.clone(),
            Destination::Numbered(wanted) => first_free(wanted),
        };

        let file = folder.join(copy_name(table));
        let is_new = read_or_empty(&file)? != table.as_bytes();
        if is_new && !replace_if_unchanged(&file, b"", table.as_bytes())? {
            return Err(Error::would_replace(file, "which has been edited"));
        }
        Ok(Self { folder, file, is_new })
    }

    /// Takes the copy back, after a failure to train.
    pub fn discard(self) {
        // What cannot be removed does no harm, and a folder that holds anything else stays.
        if self.is_new {
            let _ = std::fs::remove_file(self.file);
            let _ = std::fs::remove_dir(self.folder);
        }
    }
}

/// Returns the first of `wanted`, `wanted-2` and so on that does not exist yet.
fn first_free(wanted: &Path) -> PathBuf {
    let mut folders = Destination::numbered(wanted);
    folders.find(|folder| folder.symlink_metadata().is_err()).unwrap_or_else(|| wanted.into())
}

/// Returns the folder that was written last, if the folders were written in turn.
pub(super) fn last_folder(destination: &Destination) -> Option<PathBuf> {
    match destination {
        Destination::Named(folder) => Some(folder.clone()),
        Destination::Numbered(wanted) => {
            Destination::numbered(wanted).take_while(|it| it.exists()).last()
        }
    }
}

/// A copy is named after its contents, so it never replaces that of an earlier run.
pub(super) fn copy_name(table: &str) -> String {
    format!("labels-{}.csv", &digest(table)[..8])
}
