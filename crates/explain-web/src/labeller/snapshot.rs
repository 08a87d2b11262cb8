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
    /// The file is named after its contents, so it never replaces the copy of an earlier run.
    pub fn save(table: &[u8], destination: &Destination) -> Result<Self> {
        let name = format!("labels-{}.csv", &digest(String::from_utf8_lossy(table))[..8]);
        let folder = match destination {
            Destination::Named(folder) => folder.clone(),
            Destination::Numbered(wanted) => first_free(wanted),
        };

        let file = folder.join(name);
        let is_new = read_or_empty(&file)? != table;
        if is_new && !replace_if_unchanged(&file, b"", table)? {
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
