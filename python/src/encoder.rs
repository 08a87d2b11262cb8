use std::path::PathBuf;

use explain::{CachedEncoder, EncoderConfig, Error, Needs};
use image_sets::Picture;
use numpy::{IntoPyArray, PyArray2};
use pyo3::exceptions::PyFileNotFoundError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::work::{from_json, run, to_json};

pub type Rows<'py> = Bound<'py, PyArray2<f32>>;

/// A picture as Python gives it: a name with a file's bytes, or a path.
#[derive(FromPyObject)]
pub enum Source {
    Bytes(String, PyBackedBytes),
    Path(PathBuf),
}

impl Source {
    pub fn picture(&self) -> Picture {
        match self {
            Self::Bytes(name, bytes) => Picture::from_bytes(name, bytes),
            Self::Path(path) => Picture::file(path),
        }
    }
}

pub fn pictures(sources: &[Source]) -> PyResult<Vec<Picture>> {
    let pictures = Vec::from_iter(sources.iter().map(Source::picture));
    match pictures.iter().filter_map(Picture::path).find(|path| !path.exists()) {
        Some(path) => Err(PyFileNotFoundError::new_err(format!(
            "there is no file {}; check the path",
            path.display()
        ))),
        None => Ok(pictures),
    }
}

/// A part's rows, its unreadable pictures, and the others' regions if they were asked for.
type Part<'py> = (Rows<'py>, Vec<(usize, String)>, Vec<Vec<u8>>);

#[pyclass(frozen)]
pub struct Encoder(pub CachedEncoder);

#[pymethods]
impl Encoder {
    #[new]
    fn new(py: Python, settings: &str, cache: bool) -> PyResult<Self> {
        let (config, open) = (
            from_json::<EncoderConfig>(settings)?,
            if cache { CachedEncoder::new } else { CachedEncoder::uncached },
        );
        run(py, move |context| open(&config, context)).map(Self)
    }

    fn settings(&self) -> PyResult<String> {
        to_json(self.0.settings())
    }

    fn identity(&self) -> String {
        self.0.identity()
    }

    fn images<'py>(&self, py: Python<'py>, sources: Vec<Source>) -> PyResult<Rows<'py>> {
        let (encoder, pictures) = (self.0.clone(), pictures(&sources)?);
        Ok(run(py, move |context| encoder.with_context(context).pictures(&pictures))?
            .into_pyarray(py))
    }

    fn texts<'py>(&self, py: Python<'py>, texts: Vec<String>) -> PyResult<Rows<'py>> {
        let encoder = self.0.clone();
        Ok(run(py, move |context| encoder.with_context(context).texts(&texts))?.into_pyarray(py))
    }

    /// Embeds one of a listing's parts.
    fn part<'py>(&self, py: Python<'py>, part: &str, regions: bool) -> PyResult<Part<'py>> {
        let (encoder, pictures) = (self.0.clone(), from_json::<Vec<Picture>>(part)?);
        let (rows, unreadable, regions) = run(py, move |context| {
            let embedded = encoder
                .with_context(context)
                .embed(&pictures, Needs { regions, ..Needs::default() })?;
            let readable = embedded.readable().into_iter().filter(|_| regions);
            let regions = readable
                .map(|row| Ok(embedded.regions(row)?.to_bytes()))
                .collect::<Result<_, Error>>()?;
            Ok((
                embedded.rows(),
                embedded.unreadable.iter().map(|(row, error)| (*row, error.to_string())).collect(),
                regions,
            ))
        })?;
        Ok((rows.into_pyarray(py), unreadable, regions))
    }
}
