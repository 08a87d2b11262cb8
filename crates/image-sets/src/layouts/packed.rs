//! Reaches a dataset that is inside an archive, or inside a folder that holds nothing else.

use std::path::{Path, PathBuf};

use crate::archive::{ArchiveFormat, check_zip_names, unpack_cached};
use crate::formats::is_shard;
use crate::inventory::Inventory;
use crate::walk::extension_of;
use crate::{Error, Reader, Watcher};

/// Files with these extensions are zip archives inside, but are not unpacked.
const DOCUMENT_EXTENSIONS: [&str; 5] = ["npz", "xlsx", "xlsm", "ods", "numbers"];

/// Unpacks an archive under `cache` and returns its folder, or returns `None` for any other file.
/// An archive inside it is never unpacked in turn.
pub(super) fn unpack_if_archive(
    file: &Path,
    cache: &Path,
    watcher: &dyn Watcher,
) -> Result<Option<PathBuf>, Error> {
    let extension = extension_of(file);
    match ArchiveFormat::of(file) {
        None => return Ok(None),
        Some(ArchiveFormat::Zip) if DOCUMENT_EXTENSIONS.contains(&&*extension) => return Ok(None),
        Some(ArchiveFormat::Tar) if extension == "tar" && is_shard(file) => return Ok(None),
        Some(ArchiveFormat::Zip) => check_zip_names(file)?,
        Some(_) => {}
    }

    // The path is part of the cache's key, so it must not depend on the working directory.
    let archive = file.canonicalize().map_err(Error::io(file))?;
    unpack_cached(&[archive], cache, "unpacked", watcher).map(Some)
}

/// Returns the innermost folder that holds all the folders of pictures.
pub(super) fn enter_wrappers(inventory: &Inventory, reader: &Reader) -> PathBuf {
    let mut folder = inventory.root.clone();
    loop {
        // A folder with nothing but pictures in it is a class.
        match &inventory.picture_folders(&folder, reader)[..] {
            [only] if !inventory.picture_folders(only, reader).is_empty() => folder = only.clone(),
            _ => return folder,
        }
    }
}
