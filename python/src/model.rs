use std::path::PathBuf;
use std::sync::Arc;

use explain::{Config, Explanation, Predictor};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::encoder::{Encoder, Rows, Source, pictures};
use crate::work::{exception, from_json, run, to_json};

#[pyclass(frozen, module = "explain._native")]
pub struct Model(Arc<explain::Model>);

#[pymethods]
impl Model {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        explain::Model::from_bytes(bytes).map(Arc::new).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        run(py, move |_| explain::Model::load(&path)).map(Arc::new).map(Self)
    }

    #[staticmethod]
    fn fit(
        examples: (PyReadonlyArray2<f32>, Vec<usize>, Vec<String>),
        dictionary: (Vec<String>, PyReadonlyArray2<f32>),
        settings: &str,
        encoder: Option<&Encoder>,
    ) -> PyResult<Self> {
        let ((images, labels, classes), (concepts, atoms)) = (examples, dictionary);
        let (py, config, embedder) =
            (images.py(), from_json::<Config>(settings)?, encoder.map(|encoder| encoder.0.clone()));
        let [images, atoms] = [images, atoms].map(|rows| rows.as_array().to_owned());
        run(py, move |context| {
            let model = explain::Model::fit(
                (images.view(), &labels, &classes),
                (&concepts, atoms.view()),
                &config,
                context,
            )?;
            embedder.iter().try_for_each(|embedder| embedder.check_made(images.view()))?;
            Ok(Self(Arc::new(embedder.iter().fold(model, explain::Model::trained_with))))
        })
    }

    #[staticmethod]
    fn fit_pictures(
        examples: (Vec<Source>, Vec<usize>, Vec<String>),
        dictionary: (Vec<String>, PyReadonlyArray2<f32>),
        settings: &str,
        encoder: &Encoder,
    ) -> PyResult<Self> {
        let ((sources, labels, classes), (concepts, atoms)) = (examples, dictionary);
        let (py, config, embedder) =
            (atoms.py(), from_json::<Config>(settings)?, encoder.0.clone());
        let (pictures, atoms) = (pictures(&sources)?, atoms.as_array().to_owned());
        run(py, move |context| {
            let (examples, encoder) =
                ((&pictures[..], &labels[..], &classes[..]), embedder.with_context(context));
            explain::Model::fit_pictures(
                examples,
                (&concepts, atoms.view()),
                (&encoder, &config),
                context,
            )
        })
        .map(|model| Self(Arc::new(model)))
    }

    fn with_pattern_name(&self, number: usize, name: &str) -> PyResult<Self> {
        let mut model = (*self.0).clone();
        model.name_pattern(number, name).map_err(exception).map(|()| Self(Arc::new(model)))
    }

    fn explain_pictures(
        &self,
        py: Python,
        encoder: &Encoder,
        sources: Vec<Source>,
    ) -> PyResult<String> {
        let (model, embedder, pictures) =
            ((*self.0).clone(), encoder.0.clone(), pictures(&sources)?);
        to_json(&run(py, move |context| {
            let predictor =
                Predictor::with_encoder(model, embedder.with_context(context), context)?;
            predictor.explain(&pictures)?.into_iter().collect::<Result<Vec<_>, _>>()
        })?)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        let mut bytes = Vec::new();
        this.get().0.write(&mut bytes)?;
        Ok((this.get_type(), (bytes,)))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let model = self.0.clone();
        run(py, move |_| model.save(&path))
    }

    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    fn concepts(&self) -> &[String] {
        self.0.concepts()
    }

    fn dimensions(&self) -> usize {
        self.0.dimensions()
    }

    /// The model's own encoder, or `name` if it is the same one.
    fn encoder(&self, py: Python, name: Option<String>) -> PyResult<Encoder> {
        let model = (*self.0).clone();
        run(py, move |context| {
            Ok(Encoder(Predictor::new(model, name.as_deref(), context)?.embedder().clone()))
        })
    }

    fn probabilities<'py>(&self, rows: PyReadonlyArray2<'py, f32>) -> PyResult<Rows<'py>> {
        let (py, model, rows) = (rows.py(), self.0.clone(), rows.as_array().to_owned());
        Ok(run(py, move |context| model.probabilities(rows.view(), context))?.into_pyarray(py))
    }

    fn explain(&self, rows: PyReadonlyArray2<f32>) -> PyResult<String> {
        let (py, model, rows) = (rows.py(), self.0.clone(), rows.as_array().to_owned());
        to_json(&run(py, move |context| model.explain(rows.view(), context))?)
    }
}

#[pyfunction]
pub fn draw(explanation: &str, source: Option<Source>, model: Option<&Model>) -> PyResult<String> {
    let (why, picture) =
        (from_json::<Explanation>(explanation)?, source.as_ref().map(Source::picture));
    Ok(model.map_or_else(
        || why.to_svg(picture.as_ref()),
        |model| why.to_svg_with(picture.as_ref(), &model.0),
    ))
}

#[pyfunction]
pub fn describe(explanation: &str) -> PyResult<String> {
    Ok(from_json::<Explanation>(explanation)?.to_string())
}
