//! Reads and writes pictures' regions as a `.npy` file, with a row of bytes for each picture.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use clip_embed::Regions;
use explain_base::files::{Array, write_byte_rows};
use explain_base::{Error, Result};
use explain_model::RegionSource;
use explain_numeric::parallel;

/// The number of pictures whose regions are in memory at once while a file is written.
const PICTURES_PER_BATCH: usize = 64;

/// An open file of regions. It may be larger than memory, so each row is read when it is needed.
struct RegionsFile {
    path: PathBuf,
    file: Mutex<File>,
    /// The offset of the first row, after the header.
    data_start: u64,
    row_bytes: usize,
    /// The length of the embeddings that the regions belong to.
    dimensions: usize,
}

impl RegionsFile {
    fn regions(&self, row: usize) -> Result<Regions> {
        let bytes = self.read_row(row).map_err(Error::reading(&self.path))?;

        match Regions::from_bytes(&bytes) {
            Some(regions) if regions.dimensions() == self.dimensions => Ok(regions),
            _ => {
                let problem = format!(
                    "row {row} is not the regions of a picture that this encoder embedded; embed \
                     the pictures again"
                );
                Err(Error::file(&self.path, problem))
            }
        }
    }

    fn read_row(&self, row: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.row_bytes];
        let offset = self.data_start + (row * self.row_bytes) as u64;

        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

/// Opens the regions that go with a matrix of embeddings, which has the given `shape`.
pub(crate) fn open_regions(path: &Path, shape: (usize, usize)) -> Result<RegionSource> {
    let (pictures, dimensions) = shape;
    let (file, data_start, file_shape) = Array::open(path)?.byte_rows()?;
    let [rows, row_bytes] = file_shape;

    if rows != pictures {
        let problem = format!("it has {rows} rows for {pictures} embeddings; save one per picture");
        return Err(Error::file(path, problem));
    }

    let file = RegionsFile {
        path: path.to_owned(),
        file: Mutex::new(file),
        data_start,
        row_bytes,
        dimensions,
    };
    Ok(RegionSource::new(move |row| file.regions(row)))
}

/// Writes the regions of the first `pictures` rows of `source`, with few of them in memory at once.
pub fn write_regions(
    file: &mut dyn Write,
    source: &RegionSource,
    pictures: usize,
) -> io::Result<()> {
    let bytes_of = |row: usize| match source.get(row) {
        Ok(regions) => Ok(regions.to_bytes()),
        Err(error) => Err(io::Error::other(error)),
    };
    let row_bytes = if pictures == 0 { 0 } else { bytes_of(0)?.len() };

    // The writer takes plain bytes, so a failure ends them early and is reported afterwards.
    let mut failure = None;
    let batches = (0..pictures).step_by(PICTURES_PER_BATCH).map_while(|start| {
        let end = pictures.min(start + PICTURES_PER_BATCH);
        match parallel::try_map(start..end, bytes_of) {
            Ok(rows) => Some(rows),
            Err(error) => {
                failure = Some(error);
                None
            }
        }
    });
    let written = write_byte_rows(file, [pictures, row_bytes], &mut batches.flatten());

    match failure {
        Some(error) => Err(error),
        None => written,
    }
}
