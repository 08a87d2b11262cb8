//! Reads a checkpoint's JSON files.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::Error;

/// Reads and parses a file. The error tells a file that cannot be read from one that is damaged.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
    serde_json::from_slice(&bytes).map_err(|cause| Error::bad_file(path, cause))
}
