//! Refuses an output before any work is done for it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::kind::{Kind, OutputKind};
use super::staged::{Staged, Target};
use crate::Error;

/// Fails now if `path` could not be written later, so that no long work is done in vain.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    Staged::write(path, Box::new(|_| Ok(()))).map(drop)
}

/// As [`check_writable`], and fails if `path` is one of `inputs` or holds another kind of file.
pub fn check_output<'a>(
    path: &Path,
    kind: OutputKind,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<(), Error> {
    Inputs::new(inputs).check(&[(path.to_owned(), kind.into())])
}

pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// The files that a command reads, which it never replaces.
pub(crate) struct Inputs(HashSet<PathBuf>);

impl Inputs {
    pub(crate) fn new<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        Self(paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect())
    }

    /// Checks the outputs of one folder.
    pub(crate) fn check(&self, outputs: &[(PathBuf, Kind)]) -> Result<(), Error> {
        for (path, _) in outputs {
            if path.is_file() && path.canonicalize().is_ok_and(|path| self.0.contains(&path)) {
                return Err(Error::WouldReplace {
                    path: path.clone(),
                    is_picture: image::ImageFormat::from_path(path).is_ok(),
                    reason: "which this command reads",
                });
            }
        }
        outputs.iter().try_for_each(|(path, kind)| check_kind(path, *kind))?;
        outputs.first().map_or(Ok(()), |(path, _)| check_writable(path))
    }
}

pub(super) fn check_kind(path: &Path, kind: Kind) -> Result<(), Error> {
    let Target::File(place) = Target::of(path)? else { return Ok(()) };
    if place.metadata().map_or(true, |about| about.len() == 0) || kind.describes(path) {
        return Ok(());
    }
    Err(Error::WouldReplace { path: path.to_owned(), is_picture: false, reason: kind.refusal() })
}
