//! What is kept on disk, and how it gets there whole.

pub(crate) mod cache;
pub(crate) mod npy;
pub(crate) mod usage;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;

pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    Ok(image_sets::read_text(path)?)
}

/// The lines that hold something, trimmed. As in a concept list, one that starts with `# ` is a comment.
pub(crate) fn read_lines(path: &Path) -> Result<Vec<String>, Error> {
    let text = read_text(path)?;
    let lines = text.split(['\n', '\r']).map(str::trim);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with("# ")).map(String::from).collect())
}

/// A file that is written in full, and waits beside its place.
struct Staged {
    file: NamedTempFile,
    path: PathBuf,
}

impl Staged {
    fn write(
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self, Error> {
        if path.is_dir() {
            return Err(Error::file(path, "it is a folder; name a file, or move the folder away"));
        }
        let stage = || {
            let folder = std::path::absolute(path)?.with_file_name("");
            std::fs::create_dir_all(&folder)?;
            // `create_new` follows the user's umask, where a temporary file would be private.
            let file = tempfile::Builder::new()
                .prefix(&partial_prefix(path))
                .make_in(folder, |path| File::create_new(path))?;
            let mut writer = BufWriter::new(file);
            fill(&mut writer)?;
            let file = writer.into_inner()?;
            file.as_file().sync_all()?;
            Ok(Self { file, path: path.to_owned() })
        };
        stage().map_err(Error::writing(path))
    }

    fn commit(self) -> Result<(), Error> {
        self.file
            .persist(&self.path)
            .map(drop)
            .map_err(|failure| Error::writing(&self.path)(failure.error))
    }
}

fn partial_prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    format!(".partial-{:08x}-", xxhash_rust::xxh3::xxh3_64(name) as u32)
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
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let path = self.folder.join(name);
        if self.lock.is_some() {
            // What a killed run left behind.
            let entries = self.folder.read_dir().into_iter().flatten().flatten();
            let stale = entries.filter(|entry| {
                entry.file_name().to_string_lossy().starts_with(&partial_prefix(&path))
            });
            stale.for_each(|entry| drop(std::fs::remove_file(entry.path())));
        }
        Staged::write(&path, fill).map(|file| self.files.push(file))
    }

    pub(crate) fn commit(self) -> Result<(), Error> {
        self.files.into_iter().try_for_each(Staged::commit)
    }
}

/// Fails now if `path` could not be written later, so that no long work is done in vain.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    Staged::write(path, |_| Ok(())).map(drop)
}

/// Writes a file whole or not at all.
pub(crate) fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    Staged::write(path, fill)?.commit()
}
