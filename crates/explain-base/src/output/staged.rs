//! Atomic writing: a file is written in full under a temporary name, and only then renamed.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// The name of every temporary file starts with this.
pub(super) const PARTIAL_PREFIX: &str = ".partial-";

/// At most this many symbolic links are followed, which is also Linux's limit.
const MAX_LINKS: usize = 40;

/// Output that is complete, but not yet at its destination. Dropping it discards the output.
pub enum Staged {
    /// A hidden temporary file, and the path that it will be renamed to.
    File(TempPath, PathBuf),
    /// Bytes in memory, and the pipe or device that they will be sent to.
    Stream(Vec<u8>, PathBuf),
}

impl Staged {
    /// Produces the output for `path` with `fill`, and leaves `path` itself untouched.
    pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        match resolve_regular_file(path)? {
            Some(target) => {
                let file = write_beside(&target, Box::new(fill)).map_err(Error::writing(path))?;
                Ok(Self::File(file, target))
            }
            None => {
                let mut bytes = Vec::new();
                fill(&mut bytes).map_err(Error::writing(path))?;
                Ok(Self::Stream(bytes, path.into()))
            }
        }
    }

    /// Moves the output to its destination.
    pub fn commit(self) -> Result<()> {
        match self {
            Self::File(file, path) => {
                file.persist(&path).map_err(|failure| failure.error).map_err(Error::writing(&path))
            }
            Self::Stream(bytes, path) => {
                let stream = OpenOptions::new().append(true).open(&path);
                let mut stream = stream.map_err(Error::writing(&path))?;
                stream.write_all(&bytes).map_err(Error::writing(&path))
            }
        }
    }

    /// Returns the path of the temporary file, if the output is in one.
    pub(super) fn temporary_path(&self) -> Option<&Path> {
        match self {
            Self::File(file, _) => Some(file),
            Self::Stream(..) => None,
        }
    }
}

/// Whether both paths exist and lead to the same file, once symbolic links are followed.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// Whether `path` leads to a regular file that is not empty, so that writing there would lose data.
pub(super) fn holds_data(path: &Path) -> Result<bool> {
    let Some(file) = resolve_regular_file(path)? else { return Ok(false) };
    Ok(file.metadata().is_ok_and(|metadata| metadata.len() > 0))
}

/// Tests that `path` can be written, by staging an empty file beside it and discarding that.
pub(super) fn check_writable(path: &Path) -> Result<()> {
    Staged::write(path, |_| Ok(())).map(drop)
}

/// Returns how the names of the temporary files for `path` start. It holds a hash of the file's
/// name, and not the name itself, which may already be as long as the system allows.
pub(super) fn partial_prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    format!("{PARTIAL_PREFIX}{:08x}-", xxhash_rust::xxh3::xxh3_64(name) as u32)
}

/// Follows symbolic links to the regular file, or the unused name, that `path` leads to.
/// It returns `None` for a pipe or a device, which cannot be replaced by renaming.
fn resolve_regular_file(path: &Path) -> Result<Option<PathBuf>> {
    if path.is_dir() {
        return Err(Error::file(path, "it is a folder; name a file, or move the folder away"));
    }

    let mut target = std::path::absolute(path).map_err(Error::writing(path))?;
    for _ in 0..MAX_LINKS {
        // These paths lead to an open descriptor, which would not see a new file of the same name.
        let is_descriptor = target.starts_with("/proc") || target.starts_with("/dev/fd");
        if is_descriptor || target.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Ok(None);
        }

        match target.read_link() {
            Ok(next) => target = target.with_file_name("").join(next),
            Err(_) => return Ok(Some(target)),
        }
    }
    Err(Error::file(path, "its links form a loop; name another file"))
}

/// A function that writes a file's contents. It is boxed so that `write_beside` is compiled once.
type Fill<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// Writes a temporary file in the folder of `target`, and waits until it is on disk.
fn write_beside(target: &Path, fill: Fill) -> io::Result<TempPath> {
    let folder = target.with_file_name("");
    std::fs::create_dir_all(&folder)?;

    // `create_new` follows the user's umask, whereas tempfile's own files are private.
    let file = tempfile::Builder::new()
        .prefix(&partial_prefix(target))
        .make_in(folder, |path| File::create_new(path))?;

    let mut writer = BufWriter::new(file);
    fill(&mut writer)?;

    let file = writer.into_inner()?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}
