//! Chooses the folder that a command writes to.

use std::path::{Path, PathBuf};

use super::OutputFolder;
use super::manifest::MANIFEST;
use super::staged::check_writable;
use crate::{Error, Result};

/// Where a command writes its folder of results.
#[derive(Debug, Clone)]
pub enum Destination {
    /// The user named this folder. Files that this program wrote there are replaced, unless they
    /// have been edited since.
    Named(PathBuf),
    /// The user named no folder. The command tries this path, and then adds `-2`, `-3` and so on,
    /// until it finds a folder that is empty or holds results from the same data and settings.
    Numbered(PathBuf),
}

impl Destination {
    /// Lists `wanted`, `wanted-2`, `wanted-3` and so on.
    pub fn numbered(wanted: &Path) -> impl Iterator<Item = PathBuf> {
        let with_number = |number| PathBuf::from(format!("{}-{number}", wanted.display()));
        std::iter::once(wanted.to_owned()).chain((2_u32..).map(with_number))
    }

    /// Opens the folder for writing. `made_from` is a hash of the data and the settings.
    pub fn open(&self, made_from: &str) -> Result<OutputFolder> {
        let mut folder = match self {
            Self::Named(path) => OutputFolder::open(path)?,
            Self::Numbered(wanted) => open_first_free(wanted, made_from)?,
        };
        folder.set_made_from(made_from);
        Ok(folder)
    }

    /// Fails now if files with these names could not be written later, or would replace `inputs`.
    pub fn check(&self, names: &[impl AsRef<str>], inputs: &[PathBuf]) -> Result<()> {
        match self {
            Self::Named(path) => OutputFolder::open(path)?.check(names, inputs),
            // Some numbered name will be free, so it is enough that the parent can be written to.
            Self::Numbered(wanted) => check_writable(&wanted.with_file_name(MANIFEST)),
        }
    }
}

/// Opens the first of `wanted`, `wanted-2`, `wanted-3` and so on in which nothing would be lost.
fn open_first_free(wanted: &Path, made_from: &str) -> Result<OutputFolder> {
    for path in Destination::numbered(wanted) {
        let is_taken_by_file = !path.is_dir() && path.symlink_metadata().is_ok();
        if is_taken_by_file {
            continue;
        }

        let is_new = !path.exists();
        match OutputFolder::open(&path) {
            Ok(folder) if folder.is_free_for(made_from) => return Ok(folder),
            // If this folder cannot even be created, the next one could not be either.
            Err(error) if is_new => return Err(error),
            _ => continue,
        }
    }
    Err(Error::file(wanted, "all its numbered names are taken; give --out"))
}
