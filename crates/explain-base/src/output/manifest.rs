//! The list, in each output folder, of the files that this program wrote there.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Result};

pub(super) const MANIFEST: &str = "explain-manifest.json";
pub(super) const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub(super) version: u32,
    /// A hash of the data and the settings behind the files.
    pub(super) made_from: Option<String>,
    /// Each file's hash, by its name.
    pub(super) files: BTreeMap<String, String>,
    /// The hashes of the files that those replaced, which a killed writer may have left.
    pub(super) replaced: BTreeMap<String, String>,
}

pub(super) fn hash_of(path: &Path) -> Option<String> {
    let (mut file, mut hasher) = (path.is_file().then(|| File::open(path))?.ok()?, Xxh3::new());
    std::io::copy(&mut file, &mut hasher).ok()?;
    Some(format!("{:032x}", hasher.digest128()))
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(MANIFEST);
        if !path.is_file() {
            return Ok(None);
        }
        let found =
            serde_json::from_slice::<Self>(&std::fs::read(&path).map_err(Error::reading(&path))?);
        let problem =
            "it is damaged, or from a later version; upgrade explain, or use another folder";
        let known = found.ok().filter(|manifest| manifest.version == VERSION);
        known.map(Some).ok_or_else(|| Error::file(&path, problem))
    }

    /// Whether the file is listed, and still as it was written.
    pub fn vouches_for(&self, folder: &Path, name: &str) -> bool {
        self.files.get(name).is_some_and(|hash| Some(hash) == hash_of(&folder.join(name)).as_ref())
    }
}
