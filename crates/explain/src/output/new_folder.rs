//! A folder that appears whole, under a name that is free.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::staged::partial_prefix;
use crate::Error;

/// `fill` writes into a hidden folder, which then becomes `wanted`, or `wanted-2`, and so on.
pub(crate) fn new_folder(
    wanted: &Path,
    fill: impl FnOnce(&Path) -> Result<(), Error>,
) -> Result<PathBuf, Error> {
    let (parent, prefix) = (wanted.with_file_name(""), partial_prefix(wanted));
    // Writers take turns, so any hidden folder was left by one that was killed.
    let lock = File::open(&parent).ok().filter(|parent| parent.lock().is_ok());
    let entries = parent.read_dir().into_iter().flatten().flatten();
    for stale in entries
        .filter(|entry| lock.is_some() && entry.file_name().to_string_lossy().starts_with(&prefix))
    {
        let _ = std::fs::remove_dir_all(stale.path());
    }
    let staging = tempfile::Builder::new()
        .prefix(&prefix)
        .tempdir_in(&parent)
        .map_err(Error::writing(wanted))?;
    fill(staging.path())?;
    let numbered = (2_u32..).map(|number| PathBuf::from(format!("{}-{number}", wanted.display())));
    let mut names = std::iter::once(wanted.to_owned()).chain(numbered);
    let folder = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
    std::fs::rename(staging.path(), &folder).map_err(Error::writing(&folder)).map(|()| folder)
}
