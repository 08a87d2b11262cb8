//! A trained model, for `ConceptClassifier`.

use std::path::PathBuf;
use std::sync::Arc;

use explain::{Explanation, PatternExamples, Predictor, Regions, Scrutiny};
use ndarray::ArrayView2;
use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::encoder::Encoder;
use crate::errors::to_exception;
use crate::explanations::Explanations;
use crate::json::{from_json, to_json};
use crate::pictures::{Source, existing_pictures};
use crate::training::{self, PythonSamples, Targets, Training};
use crate::worker;

/// A trained model. It never changes, so threads can share it.
#[pyclass(frozen, module = "explain._native")]
pub struct Model {
    inner: Arc<explain::Model>,
    /// Thumbnails of training pictures that illustrate the model's patterns. A pickle keeps them.
    /// `save` leaves them out, so that a model can be shared without its training pictures.
    examples: PatternExamples,
}

#[pymethods]
impl Model {
    /// Restores a model from the arguments that `__reduce__` gave to `pickle`.
    #[new]
    fn new(bytes: &[u8], examples: &str) -> PyResult<Self> {
        let model = explain::Model::from_bytes(bytes).map_err(to_exception)?;
        Ok(Self { inner: Arc::new(model), examples: from_json(examples)? })
    }

    /// Tells `pickle` which class to call to restore this model, and with which arguments.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let arguments = (self.inner.to_bytes(), to_json(&self.examples)?);
        (py.get_type::<Self>(), arguments).into_pyobject(py)
    }

    /// Trains a model. `config` is JSON with the keys of a config file.
    #[staticmethod]
    fn fit(
        samples: PythonSamples,
        targets: Targets,
        concepts: Vec<String>,
        concept_embeddings: PyReadonlyArray2<f32>,
        config: &str,
        encoder: Option<&Encoder>,
    ) -> PyResult<Self> {
        let py = concept_embeddings.py();
        let config = from_json(config)?;
        let dictionary =
            training::dictionary(concepts, concept_embeddings.as_array()).map_err(to_exception)?;
        let encoder = encoder.map(|encoder| encoder.inner.clone());
        let samples = samples.copied()?;
        let training = Training { samples, targets, dictionary, config, encoder };

        let (model, examples) = worker::run(py, move |context| training.fit(context))?;
        Ok(Self { inner: Arc::new(model), examples })
    }

    /// Opens a model's file, or the model in a run's folder.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        let (model, examples) =
            worker::run(py, move |_| explain::Model::load_with_examples(&path))?;
        Ok(Self { inner: Arc::new(model), examples })
    }

    /// Writes the model's file.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let model = self.inner.clone();
        worker::run(py, move |_| model.save(&path))
    }

    /// A copy of the model in which the pattern with this number, counted from 1, has a name.
    fn with_pattern_name(&self, number: usize, name: &str) -> PyResult<Self> {
        let model = self.inner.with_pattern_name(number, name).map_err(to_exception)?;
        Ok(Self { inner: Arc::new(model), examples: self.examples.clone() })
    }

    /// The names of the classes, in the order of their probabilities.
    fn classes(&self) -> Vec<String> {
        self.inner.classes().to_vec()
    }

    /// The names of the labels if this is a multi-label model, or else `None`.
    fn labels(&self) -> Option<Vec<String>> {
        self.inner.labels()
    }

    /// The words, followed by any taught concepts and patterns.
    fn concepts(&self) -> Vec<String> {
        self.inner.concepts().to_vec()
    }

    /// The length of an embedding.
    fn dimensions(&self) -> usize {
        self.inner.dimensions()
    }

    /// Opens the encoder that the model was trained with. `name` says where to find it instead,
    /// and is refused if it has other weights.
    fn open_encoder(&self, py: Python, name: Option<String>) -> PyResult<Encoder> {
        let model = self.inner.clone();

        worker::run(py, move |context| {
            let predictor = Predictor::new(model, name.as_deref(), context)?;
            Ok(Encoder { inner: predictor.encoder().clone() })
        })
    }

    /// Explains pictures. One that cannot be read is an error.
    fn explain_pictures(
        &self,
        py: Python,
        encoder: &Encoder,
        sources: Vec<Source>,
        scrutiny: &str,
    ) -> PyResult<Explanations> {
        let scrutiny = parse_scrutiny(scrutiny)?;
        let model = self.inner.clone();
        let encoder = encoder.inner.clone();
        let pictures = existing_pictures(&sources)?;

        let all = worker::run(py, move |context| {
            let predictor =
                Predictor::with_encoder(model, &encoder, context)?.with_scrutiny(scrutiny)?;
            let results = predictor.explain(&pictures)?;
            results.into_iter().collect()
        })?;
        Ok(Explanations { all, model: self.inner.clone() })
    }

    /// Explains embeddings. A model of the seen method also needs a row of `regions` for each.
    fn explain_embeddings(
        &self,
        rows: PyReadonlyArray2<f32>,
        regions: Option<PyReadonlyArray2<u8>>,
        scrutiny: &str,
    ) -> PyResult<Explanations> {
        let explain = match parse_scrutiny(scrutiny)? {
            Scrutiny::Untested => explain::Model::explain_untested,
            Scrutiny::Tested => explain::Model::explain,
            Scrutiny::Checked => {
                let problem = "check paints over the words, so it needs pictures, not embeddings";
                return Err(PyValueError::new_err(problem));
            }
        };

        let py = rows.py();
        let model = self.inner.clone();
        let rows = rows.as_array().to_owned();
        let regions = match regions {
            Some(table) => Some(parse_regions(table.as_array())?),
            None => None,
        };

        let all = worker::run(py, move |context| explain(&model, rows.view(), regions, context))?;
        Ok(Explanations { all, model: self.inner.clone() })
    }
}

/// Reads how much work is to go into the words.
fn parse_scrutiny(name: &str) -> PyResult<Scrutiny> {
    match name {
        "untested" => Ok(Scrutiny::Untested),
        "tested" => Ok(Scrutiny::Tested),
        "checked" => Ok(Scrutiny::Checked),
        _ => Err(PyValueError::new_err(format!("{name} is not a level of scrutiny"))),
    }
}

/// Reads the table that `explain embed --regions` writes, which has a row of bytes per picture.
fn parse_regions(table: ArrayView2<u8>) -> PyResult<Vec<Regions>> {
    let mut all = Vec::new();

    for row in table.outer_iter() {
        let Some(regions) = Regions::from_bytes(&row.to_vec()) else {
            let count = table.nrows();
            return Err(PyValueError::new_err(format!(
                "the {count} rows of regions are not from explain embed --regions"
            )));
        };
        all.push(regions);
    }

    Ok(all)
}

/// Draws an explanation that is given as JSON, and returns the SVG.
///
/// With a `source`, the drawing shows the picture. With a `model`, it shows examples of patterns.
#[pyfunction]
pub fn draw(explanation: &str, source: Option<Source>, model: Option<&Model>) -> PyResult<String> {
    let explanation: Explanation = from_json(explanation)?;
    let picture = source.as_ref().map(Source::picture);
    let no_examples = PatternExamples::default();
    let examples = model.map_or(&no_examples, |model| &model.examples);

    Ok(explain::to_svg(&explanation, picture.as_ref(), examples))
}
