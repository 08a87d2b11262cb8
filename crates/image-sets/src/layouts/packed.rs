//! A dataset of any layout, in an archive or in a folder that holds nothing else.

use std::path::{Path, PathBuf};

use super::entries::Entries;
use crate::archive::{Packing, unpack_once};
use crate::{Error, Watcher};

/// Links could lead on for ever.
pub(super) const MOST_WRAPPERS: usize = 8;

/// The folder in which the file is unpacked, if it is an archive.
pub(super) fn unpacked(
    file: &Path,
    cache: &Path,
    watcher: &dyn Watcher,
) -> Result<Option<PathBuf>, Error> {
    match file.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "xlsx" | "xls" | "ods" | "parquet" => {
            Err(Error::layout(file, "tables of this kind are not read; save it as CSV"))
        }
        "7z" | "rar" | "xz" | "bz2" | "zst" => Err(Error::layout(
            file,
            "only zip, tar and tar.gz archives are read; unpack it, and name its folder",
        )),
        _ if Packing::of(file).is_some() => unpack_once(
            &[file.canonicalize().map_err(Error::io(file))?],
            cache,
            "unpacked",
            watcher,
        )
        .map(Some),
        _ => Ok(None),
    }
}

/// The only folder inside, unless that holds nothing but pictures, as a class does.
pub(super) fn wrapped(entries: &Entries) -> Option<Entries> {
    let [only] = &entries.folders[..] else { return None };
    Some(Entries::of(only)).filter(|inner| !(inner.folders.is_empty() && inner.tables.is_empty()))
}
