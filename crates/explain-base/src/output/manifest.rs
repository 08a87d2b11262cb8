//! The list, in each output folder, of the files that this program wrote there.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::staged::holds_data;
use crate::{Error, Result};

/// The manifest has this file name.
pub(super) const MANIFEST: &str = "explain-manifest.json";
/// This release reads and writes this version of the manifest's format.
pub(super) const VERSION: u32 = 1;

/// The hashes of the files that this program wrote in a folder. They show which files are safe to
/// replace, and which a user has added or edited.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub(super) version: u32,
    /// A hash of the data and the settings that the files were made from.
    pub(super) made_from: Option<String>,
    /// Each file's hash, by its name.
    pub(super) files: BTreeMap<String, String>,
    /// The hash of each file's previous version, which is still there if a writer was killed.
    pub(super) replaced: BTreeMap<String, String>,
}

impl Manifest {
    /// Reads a folder's manifest, or returns `None` if the folder has none.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(MANIFEST);
        if !path.is_file() {
            return Ok(None);
        }

        let json = std::fs::read(&path).map_err(Error::reading(&path))?;
        match serde_json::from_slice::<Self>(&json) {
            Ok(manifest) if manifest.version == VERSION => Ok(Some(manifest)),
            _ => Err(Error::file(
                &path,
                "it is damaged, or from a later version; upgrade explain, or use another folder",
            )),
        }
    }

    /// Whether the file `name` is listed, and is still exactly as it was written.
    pub fn vouches_for(&self, folder: &Path, name: &str) -> bool {
        let Some(listed) = self.files.get(name) else { return false };
        hash_of(&folder.join(name)).as_ref() == Some(listed)
    }

    /// Fails if the file `name` holds anything other than what this program wrote there.
    pub(super) fn check_replaceable(&self, folder: &Path, name: &str) -> Result<()> {
        let path = folder.join(name);
        if !holds_data(&path)? {
            return Ok(());
        }

        let known_hashes = [self.files.get(name), self.replaced.get(name)];
        if hash_of(&path).is_some_and(|hash| known_hashes.contains(&Some(&hash))) {
            return Ok(());
        }

        let reason = if self.files.contains_key(name) {
            "which was edited since this program wrote it"
        } else {
            "which this program did not write"
        };
        Err(Error::would_replace(path, reason))
    }
}

/// Hashes a file's contents. It returns `None` for anything but a regular file that can be read.
pub(super) fn hash_of(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }

    let mut file = File::open(path).ok()?;
    let mut hasher = Xxh3::new();
    std::io::copy(&mut file, &mut hasher).ok()?;
    Some(format!("{:032x}", hasher.digest128()))
}
