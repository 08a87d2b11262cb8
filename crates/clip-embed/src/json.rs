use std::path::Path;

use serde::de::DeserializeOwned;

use crate::Error;

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
    serde_json::from_slice(&bytes).map_err(|cause| Error::bad_file(path, cause))
}
