use std::path::{Path, PathBuf};
use std::sync::Arc;

use explain::Config;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::encoder::Encoder;
use crate::work::{exception, run, to_json};

#[pyclass(frozen)]
pub struct Listing(Arc<explain::Listing>);

#[pymethods]
impl Listing {
    /// `source` is a config, or else what `--images` takes.
    #[new]
    fn new(py: Python, source: PathBuf, is_config: bool, overrides: Vec<String>) -> PyResult<Self> {
        run(py, move |context| {
            let config = if is_config {
                Config::load(&Config::locate(&source, context)?, &overrides)
            } else {
                Config::for_images(&source, &overrides, context)
            };
            Ok(Self(Arc::new(explain::Listing::read(&config?, context)?)))
        })
    }

    fn encoder(&self) -> PyResult<String> {
        to_json(&self.0.encoder())
    }

    /// Runs of at most `size` pictures, each with the files that it reads.
    fn parts(&self, size: std::num::NonZeroUsize) -> PyResult<Vec<(String, Vec<&Path>)>> {
        let parts = self.0.pictures().chunks(size.get());
        parts
            .map(|part| {
                Ok((to_json(&part)?, part.iter().filter_map(|picture| picture.path()).collect()))
            })
            .collect()
    }

    fn needs_regions(&self, encoder: &Encoder) -> PyResult<bool> {
        self.0.needs_regions(&encoder.0).map_err(exception)
    }

    fn check_export(&self, folder: PathBuf) -> PyResult<()> {
        self.0.check_export(&folder).map_err(exception)
    }

    fn export(
        &self,
        encoder: &Encoder,
        rows: PyReadonlyArray2<f32>,
        regions: Option<PathBuf>,
        unreadable: Vec<(usize, String)>,
        folder: PathBuf,
    ) -> PyResult<PathBuf> {
        let (py, listing, encoder, rows) =
            (rows.py(), self.0.clone(), encoder.0.clone(), rows.as_array().to_owned());
        run(py, move |context| {
            listing.export(&encoder, (rows, regions.as_deref()), &unreadable, &folder, context)
        })
    }
}
