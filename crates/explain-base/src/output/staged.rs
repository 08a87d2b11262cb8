//! One file that is written in full before it takes its name.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// The ordinary file or free name that a path leads to. A pipe or a device is neither.
fn target(path: &Path) -> Result<Option<PathBuf>> {
    if path.is_dir() {
        return Err(Error::file(path, "it is a folder; name a file, or move the folder away"));
    }
    let mut target = std::path::absolute(path).map_err(Error::writing(path))?;
    for _ in 0..MOST_LINKS {
        // These lead to an open descriptor, which a new file of the same name would not reach.
        let is_descriptor = target.starts_with("/proc") || target.starts_with("/dev/fd");
        if is_descriptor || target.metadata().is_ok_and(|about| !about.is_file()) {
            return Ok(None);
        }
        match target.read_link() {
            Ok(next) => target = target.with_file_name("").join(next),
            Err(_) => return Ok(Some(target)),
        }
    }
    Err(Error::file(path, "its links form a loop; name another file"))
}

/// Whether writing here would lose anything.
pub(super) fn holds_data(path: &Path) -> Result<bool> {
    Ok(target(path)?.is_some_and(|file| file.metadata().is_ok_and(|about| about.len() > 0)))
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

pub enum Staged {
    /// A hidden file, and the name that it waits for.
    File(TempPath, PathBuf),
    /// What a pipe or a device is to be sent.
    Stream(Vec<u8>, PathBuf),
}

impl Staged {
    pub fn write(
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        let Some(target) = target(path)? else {
            let mut bytes = Vec::new();
            fill(&mut bytes).map_err(Error::writing(path))?;
            return Ok(Self::Stream(bytes, path.into()));
        };
        Ok(Self::File(write_beside(&target, Box::new(fill)).map_err(Error::writing(path))?, target))
    }

    pub(super) fn waiting(&self) -> Option<&Path> {
        if let Self::File(file, _) = self { Some(file) } else { None }
    }

    pub fn commit(self) -> Result<()> {
        match self {
            Self::File(file, path) => {
                file.persist(&path).map_err(|cause| Error::writing(&path)(cause.error))
            }
            Self::Stream(bytes, path) => (OpenOptions::new().append(true).open(&path))
                .and_then(|mut stream| stream.write_all(&bytes))
                .map_err(Error::writing(&path)),
        }
    }
}

type Fill<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

fn write_beside(target: &Path, fill: Fill) -> io::Result<TempPath> {
    let folder = target.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    // `create_new` follows the user's umask, where a temporary file would be private.
    let file = tempfile::Builder::new()
        .prefix(&partial_prefix(target))
        .make_in(folder, |path| File::create_new(path))?;
    let mut writer = BufWriter::new(file);
    fill(&mut writer)?;
    let file = writer.into_inner()?;
    file.as_file().sync_all().map(|()| file.into_temp_path())
}

pub(super) fn partial_prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    format!(".partial-{:08x}-", xxhash_rust::xxh3::xxh3_64(name) as u32)
}
