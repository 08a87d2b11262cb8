use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::{Rgb, RgbImage};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::decode::{MAX_FILE_BYTES, decode};

const RECORD_SIDE: usize = 32;
pub(crate) const RECORD_PIXELS: usize = 3 * RECORD_SIDE * RECORD_SIDE;

/// A named picture: a file of its own, a record in a CIFAR batch, or a file's bytes in memory.
/// Its serialised form is for passing between processes of one version, not for keeping.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Picture {
    name: String,
    place: Place,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Place {
    File(PathBuf),
    Record(Arc<Path>, u64),
    Memory(Arc<[u8]>),
}

/// A picture's bytes, read but not decoded.
#[derive(Debug)]
pub struct Content<'a> {
    picture: &'a Picture,
    bytes: Cow<'a, [u8]>,
}

impl Picture {
    /// A picture in a file of its own, named by its path.
    pub fn file(path: &Path) -> Self {
        Self { name: path.display().to_string(), place: Place::File(path.into()) }
    }

    /// A picture whose file has been read already.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Self {
        Self { name: name.into(), place: Place::Memory(bytes.into()) }
    }

    pub(crate) fn record(name: String, file: Arc<Path>, offset: u64) -> Self {
        Self { name, place: Place::Record(file, offset) }
    }

    /// The file that holds it, if one does.
    pub fn path(&self) -> Option<&Path> {
        match &self.place {
            Place::File(path) => Some(path),
            Place::Record(path, _) => Some(path),
            Place::Memory(_) => None,
        }
    }

    /// The path, or `batch#index` for a record.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Reads the bytes.
    pub fn read(&self) -> Result<Content<'_>, Error> {
        let bytes = match &self.place {
            Place::File(path) => read_file(path).map(Cow::Owned),
            Place::Record(path, offset) => read_record(path, *offset).map(Cow::Owned),
            Place::Memory(bytes) => Ok(Cow::Borrowed(&**bytes)),
        };
        let bytes = bytes.map_err(|cause| self.unreadable(format!("{cause}; check the file")))?;
        Ok(Content { picture: self, bytes })
    }

    fn is_record(&self) -> bool {
        matches!(self.place, Place::Record(..))
    }

    fn unreadable(&self, problem: String) -> Error {
        Error::Unreadable { name: self.name.clone(), problem }
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "it is past the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        )));
    }
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

fn read_record(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, vec![0; RECORD_PIXELS]);
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

impl Content<'_> {
    /// A hash that is equal for equal contents, whatever their names.
    pub fn hash(&self) -> u128 {
        xxhash_rust::xxh3::xxh3_128_with_seed(&self.bytes, self.picture.is_record().into())
    }

    /// The pixels as a person sees them.
    pub fn decode(&self) -> Result<RgbImage, Error> {
        if !self.picture.is_record() {
            return decode(&self.bytes).map_err(|problem| self.picture.unreadable(problem));
        }
        Ok(RgbImage::from_fn(RECORD_SIDE as u32, RECORD_SIDE as u32, |x, y| {
            Rgb([0, 1, 2].map(|plane| {
                self.bytes[(plane * RECORD_SIDE + y as usize) * RECORD_SIDE + x as usize]
            }))
        }))
    }
}
