use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use image::{Rgb, RgbImage};

use crate::Error;
use crate::decode::{MAX_FILE_BYTES, decode};

const RECORD_SIDE: usize = 32;
pub(crate) const RECORD_PIXELS: usize = 3 * RECORD_SIDE * RECORD_SIDE;

/// Where a picture lies: a file of its own, or a record in a CIFAR batch.
#[derive(Debug, Clone)]
pub struct Picture {
    name: String,
    file: Arc<Path>,
    record_offset: Option<u64>,
}

/// A picture's bytes, read but not decoded.
#[derive(Debug)]
pub struct Content<'a> {
    picture: &'a Picture,
    bytes: Vec<u8>,
}

impl Picture {
    /// A picture in a file of its own, named by its path.
    pub fn file(path: &Path) -> Self {
        Self { name: path.display().to_string(), file: path.into(), record_offset: None }
    }

    pub(crate) fn record(name: String, file: Arc<Path>, offset: u64) -> Self {
        Self { name, file, record_offset: Some(offset) }
    }

    /// The path, or `batch#index` for a record.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Reads the bytes from disk.
    pub fn read(&self) -> Result<Content<'_>, Error> {
        let mut file = File::open(&self.file).map_err(Error::io(&self.file))?;
        let mut bytes = Vec::new();
        if let Some(offset) = self.record_offset {
            bytes.resize(RECORD_PIXELS, 0);
            file.seek(SeekFrom::Start(offset))
                .and_then(|_| file.read_exact(&mut bytes))
                .map_err(Error::io(&self.file))?;
        } else if file.metadata().is_ok_and(|about| about.len() > MAX_FILE_BYTES) {
            return Err(self
                .unreadable(format!("it is larger than {} MiB; shrink it", MAX_FILE_BYTES >> 20)));
        } else {
            file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(Error::io(&self.file))?;
        }
        Ok(Content { picture: self, bytes })
    }

    fn unreadable(&self, problem: String) -> Error {
        Error::Unreadable { name: self.name.clone(), problem }
    }
}

impl Content<'_> {
    /// A hash that is equal for equal contents, whatever their names.
    pub fn hash(&self) -> u128 {
        xxhash_rust::xxh3::xxh3_128_with_seed(
            &self.bytes,
            self.picture.record_offset.is_some().into(),
        )
    }

    /// The pixels as a person sees them.
    pub fn decode(&self) -> Result<RgbImage, Error> {
        if self.picture.record_offset.is_none() {
            return decode(&self.bytes).map_err(|problem| self.picture.unreadable(problem));
        }
        Ok(RgbImage::from_fn(RECORD_SIDE as u32, RECORD_SIDE as u32, |x, y| {
            Rgb([0, 1, 2].map(|plane| {
                self.bytes[(plane * RECORD_SIDE + y as usize) * RECORD_SIDE + x as usize]
            }))
        }))
    }
}
