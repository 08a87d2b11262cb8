//! Reaches a dataset that is inside an archive, or inside a folder that holds nothing else.

use std::path::{Path, PathBuf};

use super::entries::Entries;
use crate::archive::{ArchiveFormat, unpack_cached};
use crate::{Error, Watcher};

/// Unpacks an archive under `cache` and returns its folder, or returns `None` for any other file.
pub(super) fn unpack_if_archive(
    file: &Path,
    cache: &Path,
    watcher: &dyn Watcher,
) -> Result<Option<PathBuf>, Error> {
    check_extension(file)?;
    if ArchiveFormat::of(file).is_none() {
        return Ok(None);
    }

    // The path is part of the cache's key, so it must not depend on the working directory.
    let archive = file.canonicalize().map_err(Error::io(file))?;
    unpack_cached(&[archive], cache, "unpacked", watcher).map(Some)
}

/// Refuses the well-known kinds of table and archive that cannot be read, and says what to do.
fn check_extension(file: &Path) -> Result<(), Error> {
    let extension = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let problem = match extension.as_str() {
        "xlsx" | "xls" | "ods" | "parquet" => "tables of this kind are not read; save it as CSV",
        "7z" | "rar" | "xz" | "bz2" | "zst" => {
            "only zip, tar and tar.gz archives are read; unpack it, and name its folder"
        }
        _ => return Ok(()),
    };
    Err(Error::layout(file, problem))
}

/// Lists the only folder among `entries`, unless it has nothing but pictures and so is a class.
pub(super) fn enter_wrapper(entries: &Entries) -> Option<Entries> {
    let [only] = &entries.folders[..] else { return None };

    let inner = Entries::of(only);
    let is_class = inner.folders.is_empty() && inner.tables.is_empty();
    (!is_class).then_some(inner)
}
