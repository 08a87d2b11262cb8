//! Where a split's regions are kept, and how they are written out.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use clip_embed::Regions;
use image_sets::Picture;
use ndarray::Array2;

use super::cached_encoder::{CachedEncoder, EmbeddedPictures};
use super::tally::{Needs, RegionsWanted};
use crate::Error;
use crate::files::npy::{Array, write_array};
use crate::model::RegionSource;
use crate::numeric::parallel;
use crate::numeric::sampling::select;

/// In the embedding cache. Any that it has lost are computed again.
pub(super) struct CachedRegions(pub CachedEncoder, pub Vec<Picture>);

impl RegionSource for CachedRegions {
    fn regions(&self, row: usize) -> Result<Regions, Error> {
        self.0.regions_of(&self.1[row])
    }
}

type Source = Option<Arc<dyn RegionSource>>;

/// Fails at the first picture that cannot be read.
pub(crate) fn embed_all(
    encoder: &CachedEncoder,
    pictures: &[Picture],
    regions: bool,
) -> Result<(Array2<f32>, Source), Error> {
    embed(encoder, pictures, regions, true).map(|(embedded, source)| (embedded.rows, source))
}

/// The source has a row for each picture that could be read.
pub(crate) fn embed_readable(
    encoder: &CachedEncoder,
    pictures: &[Picture],
    regions: bool,
) -> Result<(EmbeddedPictures, Source), Error> {
    embed(encoder, pictures, regions, false)
}

/// With no cache to hold the regions, memory does.
fn embed(
    encoder: &CachedEncoder,
    pictures: &[Picture],
    regions: bool,
    strict: bool,
) -> Result<(EmbeddedPictures, Source), Error> {
    let regions = match (regions, encoder.has_cache()) {
        (false, _) => RegionsWanted::None,
        (true, true) => RegionsWanted::InCache,
        (true, false) => RegionsWanted::InMemory,
    };
    let mut embedded =
        encoder.embed_pictures(pictures, Needs { strict, regions, sketches: false })?;
    let source: Source = match regions {
        RegionsWanted::None => None,
        RegionsWanted::InCache => {
            Some(Arc::new(CachedRegions(encoder.clone(), select(pictures, &embedded.readable()))))
        }
        RegionsWanted::InMemory => Some(Arc::new(std::mem::take(&mut embedded.regions))),
    };
    Ok((embedded, source))
}

/// Some rows of another source.
pub(crate) struct SelectedRegions(pub Arc<dyn RegionSource>, pub Vec<usize>);

impl RegionSource for SelectedRegions {
    fn regions(&self, row: usize) -> Result<Regions, Error> {
        self.0.regions(self.1[row])
    }
}

/// A `.npy` file with a row of bytes per picture.
pub(super) struct RegionFile {
    path: PathBuf,
    file: Mutex<File>,
    start: u64,
    length: usize,
    dimensions: usize,
}

impl RegionFile {
    /// It must go with embeddings of this shape.
    pub(super) fn open(path: &Path, (pictures, dimensions): (usize, usize)) -> Result<Self, Error> {
        let (file, start, [rows, length]) = Array::open(path)?.byte_rows()?;
        if rows != pictures {
            return Err(Error::file(
                path,
                format!("it has {rows} rows for {pictures} embeddings; save one per picture"),
            ));
        }
        Ok(Self { path: path.into(), file: file.into(), start, length, dimensions })
    }
}

impl RegionSource for RegionFile {
    fn regions(&self, row: usize) -> Result<Regions, Error> {
        let (mut bytes, mut file) =
            (vec![0; self.length], self.file.lock().unwrap_or_else(PoisonError::into_inner));
        file.seek(SeekFrom::Start(self.start + (row * self.length) as u64))
            .and_then(|_| file.read_exact(&mut bytes))
            .map_err(Error::reading(&self.path))?;
        Regions::from_bytes(&bytes).filter(|regions| regions.dimensions() == self.dimensions).ok_or_else(|| {
            Error::file(&self.path, format!("row {row} is not the regions of such an embedding; embed the pictures again"))
        })
    }
}

/// Writes what [`RegionFile`] reads, with only a few pictures in memory.
pub(crate) fn write_regions(
    file: &mut dyn Write,
    source: &dyn RegionSource,
    pictures: usize,
) -> io::Result<()> {
    const AT_ONCE: usize = 64;
    let bytes =
        |row| source.regions(row).map(|regions| regions.to_bytes()).map_err(io::Error::other);
    let (length, mut failure) = (if pictures == 0 { 0 } else { bytes(0)?.len() }, None);
    let groups = (0..pictures).step_by(AT_ONCE).map_while(|start| {
        let group: io::Result<Vec<_>> =
            parallel::try_map(start..pictures.min(start + AT_ONCE), bytes);
        group.map_err(|error| failure = Some(error)).ok()
    });
    let written = write_array(file, &[pictures, length], groups.flatten().flatten());
    failure.map_or(written, Err)
}
