//! Writing one file, or several that belong together.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::check::check_kind;
use super::kind::Kind;
use super::staged::{Staged, partial_prefix};
use crate::Error;

/// Lies in a folder while its files take their places one by one.
const REPLACING: &str = ".explain-replacing";

/// Writes a file whole or not at all.
pub(crate) fn write_file(
    path: &Path,
    kind: Kind,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    check_kind(path, kind)?;
    Staged::write(path, Box::new(fill))?.commit()
}

/// Whether a writer was killed with only some of the folder's files replaced.
pub(crate) fn is_half_replaced(folder: &Path) -> bool {
    folder.join(REPLACING).exists()
}

/// Files of one folder that replace their earlier versions only once all are on disk.
pub(crate) struct FileSet<'a> {
    folder: &'a Path,
    files: Vec<Staged>,
    /// Makes runs that write one folder take turns, where the system can lock a folder.
    lock: Option<File>,
}

impl<'a> FileSet<'a> {
    pub(crate) fn new(folder: &'a Path) -> Result<Self, Error> {
        std::fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        let lock = File::open(folder).ok().filter(|folder| folder.lock().is_ok());
        Ok(Self { folder, files: Vec::new(), lock })
    }

    pub(crate) fn add(
        &mut self,
        name: &str,
        kind: Kind,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let path = self.folder.join(name);
        check_kind(&path, kind)?;
        if self.lock.is_some() {
            // What a killed run left behind.
            let entries = self.folder.read_dir().into_iter().flatten().flatten();
            let stale = entries.filter(|entry| {
                entry.file_name().to_string_lossy().starts_with(&partial_prefix(&path))
            });
            stale.for_each(|entry| drop(std::fs::remove_file(entry.path())));
        }
        Staged::write(&path, Box::new(fill)).map(|file| self.files.push(file))
    }

    /// The files take their places in the order added.
    pub(crate) fn commit(self) -> Result<(), Error> {
        let mark = self.folder.join(REPLACING);
        File::create(&mark).map_err(Error::writing(self.folder))?;
        self.files.into_iter().try_for_each(Staged::commit)?;
        std::fs::remove_file(&mark).map_err(Error::writing(self.folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folder_is_marked_from_the_first_replacement_to_the_last() {
        let folder = tempfile::tempdir().unwrap();
        let staged = || {
            let mut files = FileSet::new(folder.path()).unwrap();
            for name in ["a", "b"] {
                files.add(name, Kind::Private, |file| file.write_all(b"new")).unwrap();
            }
            files
        };
        let files = staged();
        assert!(!is_half_replaced(folder.path()));
        std::fs::create_dir(folder.path().join("b")).unwrap();
        assert!(files.commit().is_err() && is_half_replaced(folder.path()));
        std::fs::remove_dir(folder.path().join("b")).unwrap();
        staged().commit().unwrap();
        assert!(!is_half_replaced(folder.path()));
    }
}
