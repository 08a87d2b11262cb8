//! Regions as a `.npy` file with a row of bytes per picture.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use clip_embed::Regions;

use explain_base::files::{Array, write_array};
use explain_model::RegionSource;
use explain_numeric::parallel;
use crate::{Error, Result};

/// The file must go with embeddings of this shape.
pub(super) fn open_regions(
    path: &Path,
    (pictures, dimensions): (usize, usize),
) -> Result<RegionSource> {
    let (file, start, [rows, length]) = Array::open(path)?.byte_rows()?;
    if rows != pictures {
        let problem = format!("it has {rows} rows for {pictures} embeddings; save one per picture");
        return Err(Error::file(path, problem));
    }
    let (path, file) = (path.to_owned(), Mutex::new(file));
    Ok(RegionSource::new(move |row| {
        let (mut bytes, mut file) =
            (vec![0; length], file.lock().unwrap_or_else(PoisonError::into_inner));
        let read = file
            .seek(SeekFrom::Start(start + (row * length) as u64))
            .and_then(|_| file.read_exact(&mut bytes));
        read.map_err(Error::reading(&path))?;
        let problem = || {
            format!("row {row} is not the regions of such an embedding; embed the pictures again")
        };
        let regions =
            Regions::from_bytes(&bytes).filter(|regions| regions.dimensions() == dimensions);
        regions.ok_or_else(|| Error::file(&path, problem()))
    }))
}

/// With only a few pictures in memory.
pub fn write_regions(
    file: &mut dyn Write,
    source: &RegionSource,
    pictures: usize,
) -> io::Result<()> {
    const AT_ONCE: usize = 64;
    let bytes = |row| source.get(row).map(|regions| regions.to_bytes()).map_err(io::Error::other);
    let (length, mut failure) = (if pictures == 0 { 0 } else { bytes(0)?.len() }, None);
    let groups = (0..pictures).step_by(AT_ONCE).map_while(|start| {
        let group: io::Result<Vec<_>> =
            parallel::try_map(start..pictures.min(start + AT_ONCE), bytes);
        group.map_err(|error| failure = Some(error)).ok()
    });
    let written = write_array(file, &[pictures, length], groups.flatten().flatten());
    failure.map_or(written, Err)
}
