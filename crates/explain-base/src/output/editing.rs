//! Changes a file that a user, or another copy of this program, may be changing too.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use super::Staged;
use crate::{Error, Result};

/// Replaces a file's bytes with `after`, whole or not at all, but only while they are `before`.
/// Returns whether they were. A file that does not exist counts as empty.
///
/// The new bytes are on the disk when this returns, and the file keeps its permissions.
pub fn replace_if_unchanged(path: &Path, before: &[u8], after: &[u8]) -> Result<bool> {
    let staged = Staged::write(path, |file| file.write_all(after))?;
    let Staged::File(temporary, target) = &staged else {
        return Err(Error::file(path, "it is a pipe or a device; name an ordinary file"));
    };

    if let Ok(metadata) = target.metadata() {
        if metadata.permissions().readonly() {
            return Err(Error::file(path, "it is read-only; allow writing to it, or use a copy"));
        }
        std::fs::set_permissions(temporary, metadata.permissions())
            .map_err(Error::writing(path))?;
    }

    // Copies of this program take turns, where the system can lock a folder.
    let folder = File::open(target.with_file_name("")).ok().filter(|it| it.lock().is_ok());
    if read_or_empty(path)? != before {
        return Ok(false);
    }

    staged.commit()?;
    if let Some(folder) = folder {
        // Some file systems cannot flush a folder, and the rename has happened all the same.
        let _ = folder.sync_all();
    }
    Ok(true)
}

/// Reads a file's bytes. A file that does not exist has none.
pub fn read_or_empty(path: &Path) -> Result<Vec<u8>> {
    match std::fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        result => result.map_err(Error::reading(path)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_that_has_changed_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("labels.csv");

        assert!(replace_if_unchanged(&path, b"", b"ours").unwrap());
        std::fs::write(&path, "theirs").unwrap();
        assert!(!replace_if_unchanged(&path, b"ours", b"ours again").unwrap());

        assert_eq!(std::fs::read(&path).unwrap(), b"theirs");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
