//! Lists a dataset's pictures and exports their embeddings, for `explain.cluster`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use explain::Config;
use image_sets::Picture;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::encoder::Encoder;
use crate::errors::to_exception;
use crate::json::to_json;
use crate::worker;

/// A dataset's pictures with their labels, splits and groups, before anything is embedded.
#[pyclass(frozen)]
pub struct Listing {
    inner: Arc<explain::Listing>,
}

/// Consecutive pictures that one worker embeds in one go. Python receives it as a `dict`.
#[derive(IntoPyObject)]
struct Part<'a> {
    /// The pictures, as the JSON that `Encoder.embed_part` takes.
    pictures: String,
    /// The file that each picture is read from. Several pictures may share one.
    files: Vec<&'a Path>,
}

#[pymethods]
impl Listing {
    /// Lists the dataset of `source`, which is a config, or else what `--images` takes.
    #[new]
    fn new(py: Python, source: PathBuf, is_config: bool, overrides: Vec<String>) -> PyResult<Self> {
        let listing = worker::run(py, move |context| {
            let config = if is_config {
                let path = Config::locate(&source, context)?;
                Config::load(&path, &overrides)?
            } else {
                Config::for_images(&source, &overrides, context)?
            };
            explain::Listing::read(&config, context)
        })?;

        Ok(Self { inner: Arc::new(listing) })
    }

    /// The settings of the encoder that the config asks for, as JSON.
    fn encoder_settings(&self) -> PyResult<String> {
        to_json(&self.inner.encoder())
    }

    /// Divides the pictures, in order, into parts of at most `size`.
    fn parts(&self, size: NonZeroUsize) -> PyResult<Vec<Part<'_>>> {
        let mut parts = Vec::new();

        for pictures in self.inner.pictures().chunks(size.get()) {
            let files = pictures.iter().filter_map(Picture::path).collect();
            parts.push(Part { pictures: to_json(&pictures)?, files });
        }

        Ok(parts)
    }

    /// Whether a run with this encoder would use the pictures' regions as well as their embeddings.
    fn needs_regions(&self, encoder: &Encoder) -> PyResult<bool> {
        self.inner.needs_regions(&encoder.inner).map_err(to_exception)
    }

    /// Fails if `export` could not write into `folder`, so that the user learns it early.
    fn check_export(&self, folder: PathBuf) -> PyResult<()> {
        self.inner.check_export(&folder).map_err(to_exception)
    }

    /// Writes the embedded dataset into `folder`, and returns the path of a config that runs on it.
    ///
    /// `rows` has an embedding for each picture, and `regions` is a `.npy` file with a row for
    /// each. `unreadable` has the row of each picture that could not be read, with the reason.
    fn export(
        &self,
        encoder: &Encoder,
        rows: PyReadonlyArray2<f32>,
        regions: Option<PathBuf>,
        unreadable: Vec<(usize, String)>,
        folder: PathBuf,
    ) -> PyResult<PathBuf> {
        let py = rows.py();
        let listing = self.inner.clone();
        let encoder = encoder.inner.clone();
        let rows = rows.as_array().to_owned();

        worker::run(py, move |context| {
            listing.export(&encoder, (rows, regions.as_deref()), &unreadable, &folder, context)
        })
    }
}
