//! Pictures as Python passes them.

use std::path::PathBuf;

use image_sets::Picture;
use pyo3::exceptions::PyFileNotFoundError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

/// Where a picture's pixels come from.
#[derive(FromPyObject)]
pub enum Source {
    /// A name, and the bytes of an image file that is held in memory.
    Bytes(String, PyBackedBytes),
    /// The path of an image file.
    Path(PathBuf),
}

impl Source {
    /// The picture, which is not read or decoded yet.
    pub fn picture(&self) -> Picture {
        match self {
            Self::Bytes(name, bytes) => Picture::from_bytes(name, bytes),
            Self::Path(path) => Picture::file(path),
        }
    }
}

/// The pictures of `sources`. A missing file is a `FileNotFoundError`, before any work starts.
pub fn existing_pictures(sources: &[Source]) -> PyResult<Vec<Picture>> {
    let pictures: Vec<Picture> = sources.iter().map(Source::picture).collect();

    for path in pictures.iter().filter_map(Picture::path) {
        if !path.exists() {
            let message = format!("there is no file {}; check the path", path.display());
            return Err(PyFileNotFoundError::new_err(message));
        }
    }

    Ok(pictures)
}
