//! One file on its way to its place.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

type Fill<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// Where a path leads.
pub(super) enum Target {
    /// An ordinary file or a free name, with any links followed.
    File(PathBuf),
    /// A pipe or a device, which is neither read nor replaced.
    Stream,
}

impl Target {
    pub(super) fn of(path: &Path) -> Result<Self, Error> {
        if path.is_dir() {
            return Err(Error::file(path, "it is a folder; name a file, or move the folder away"));
        }
        let mut place = std::path::absolute(path).map_err(Error::writing(path))?;
        for _ in 0..MOST_LINKS {
            // These lead to an open descriptor, which a new file of the same name would not reach.
            let is_descriptor = place.starts_with("/proc") || place.starts_with("/dev/fd");
            if is_descriptor || place.metadata().is_ok_and(|about| !about.is_file()) {
                return Ok(Self::Stream);
            }
            match place.read_link() {
                Ok(next) => place = place.with_file_name("").join(next),
                Err(_) => return Ok(Self::File(place)),
            }
        }
        Err(Error::file(path, "its links form a loop; name another file"))
    }
}

/// A file that is written in full, and waits.
pub(super) struct Staged {
    path: PathBuf,
    contents: Contents,
}

enum Contents {
    Beside(NamedTempFile, PathBuf),
    InMemory(Vec<u8>),
}

impl Staged {
    pub(super) fn write(path: &Path, fill: Fill) -> Result<Self, Error> {
        let contents = match Target::of(path)? {
            Target::File(place) => beside(&place, fill).map(|file| Contents::Beside(file, place)),
            Target::Stream => {
                let mut bytes = Vec::new();
                fill(&mut bytes).map(|()| Contents::InMemory(bytes))
            }
        };
        Ok(Self { path: path.to_owned(), contents: contents.map_err(Error::writing(path))? })
    }

    pub(super) fn commit(self) -> Result<(), Error> {
        match self.contents {
            Contents::Beside(file, place) => file.persist(place).map(drop).map_err(io::Error::from),
            Contents::InMemory(bytes) => OpenOptions::new()
                .append(true)
                .open(&self.path)
                .and_then(|mut stream| stream.write_all(&bytes)),
        }
        .map_err(Error::writing(&self.path))
    }
}

fn beside(place: &Path, fill: Fill) -> io::Result<NamedTempFile> {
    let folder = place.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    // `create_new` follows the user's umask, where a temporary file would be private.
    let file = tempfile::Builder::new()
        .prefix(&partial_prefix(place))
        .make_in(folder, |path| File::create_new(path))?;
    let mut writer = BufWriter::new(file);
    fill(&mut writer)?;
    let file = writer.into_inner()?;
    file.as_file().sync_all().map(|()| file)
}

pub(super) fn partial_prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    format!(".partial-{:08x}-", xxhash_rust::xxh3::xxh3_64(name) as u32)
}
