//! Embeds pictures and texts, for `Encoder` and for the workers of a cluster.

use std::borrow::Cow;

use explain::{CachedEncoder, EncoderConfig, Error, Needs};
use image_sets::Picture;
use ndarray::Array2;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::json::{from_json, to_json};
use crate::pictures::{Source, existing_pictures};
use crate::worker;

/// A NumPy array with one embedding per row.
type Embeddings<'py> = Bound<'py, PyArray2<f32>>;

/// An encoder with its weights loaded. It never changes, so threads can share it.
#[pyclass(frozen)]
pub struct Encoder {
    /// The library's encoder. Cloning it shares the weights.
    pub inner: CachedEncoder,
}

#[pymethods]
impl Encoder {
    /// Opens the encoder that `settings` describe: the config's `[encoder]` section, as JSON.
    #[new]
    fn new(py: Python, settings: &str, cache: bool) -> PyResult<Self> {
        let config: EncoderConfig = from_json(settings)?;
        let open = if cache { CachedEncoder::new } else { CachedEncoder::uncached };

        let inner = worker::run(py, move |context| open(&config, context))?;
        Ok(Self { inner })
    }

    /// The settings that open this encoder again, with the revision and the precision filled in.
    fn settings(&self) -> PyResult<String> {
        to_json(self.inner.settings())
    }

    /// A text that is equal for two encoders only if they give the same embeddings.
    fn identity(&self) -> String {
        self.inner.identity()
    }

    /// Whether the encoder runs on a GPU.
    fn uses_gpu(&self) -> bool {
        self.inner.uses_gpu()
    }

    /// Embeds pictures. One that cannot be read is an error.
    fn images<'py>(&self, py: Python<'py>, sources: Vec<Source>) -> PyResult<Embeddings<'py>> {
        let encoder = self.inner.clone();
        let pictures = existing_pictures(&sources)?;

        let rows =
            worker::run(py, move |context| encoder.with_context(context).pictures(&pictures))?;
        Ok(rows.into_pyarray(py))
    }

    /// Embeds texts.
    fn texts<'py>(&self, py: Python<'py>, texts: Vec<String>) -> PyResult<Embeddings<'py>> {
        let encoder = self.inner.clone();

        let rows = worker::run(py, move |context| encoder.with_context(context).texts(&texts))?;
        Ok(rows.into_pyarray(py))
    }

    /// Embeds the `pictures` of one of `Listing.parts`. Unreadable ones are reported, not raised.
    fn embed_part(&self, py: Python, pictures: &str, with_regions: bool) -> PyResult<EmbeddedPart> {
        let encoder = self.inner.clone();
        let pictures: Vec<Picture> = from_json(pictures)?;

        worker::run(py, move |context| {
            EmbeddedPart::new(&encoder.with_context(context), &pictures, with_regions)
        })
    }
}

/// What a worker makes of one part of a dataset. Python receives it as a `dict`.
#[derive(IntoPyObject)]
struct EmbeddedPart {
    /// An embedding for each picture, with a placeholder for each unreadable one.
    #[pyo3(into_py_with = to_numpy)]
    rows: Array2<f32>,
    /// The row of each unreadable picture, and what is wrong with the picture.
    unreadable: Vec<(usize, String)>,
    /// The regions of each readable picture as bytes, or nothing if they were not asked for.
    regions: Vec<Vec<u8>>,
}

impl EmbeddedPart {
    fn new(
        encoder: &CachedEncoder,
        pictures: &[Picture],
        with_regions: bool,
    ) -> Result<Self, Error> {
        let needs = Needs { regions: with_regions, ..Needs::default() };
        let embedded = encoder.embed(pictures, needs)?;

        let mut regions = Vec::new();
        if with_regions {
            for row in embedded.readable() {
                regions.push(embedded.regions(row)?.to_bytes());
            }
        }

        let mut unreadable = Vec::new();
        for (row, error) in &embedded.unreadable {
            unreadable.push((*row, error.to_string()));
        }

        Ok(Self { rows: embedded.rows(), unreadable, regions })
    }
}

fn to_numpy<'py>(rows: Cow<Array2<f32>>, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
    Ok(rows.into_owned().into_pyarray(py).into_any())
}
