use std::path::PathBuf;
use std::sync::Arc;

use concept_dict::{ConceptDictionary, ConceptList};
use explain::{Config, Explanation, PatternExamples, Predictor, Regions, Targets, TrainingData};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::encoder::{Encoder, Source, pictures};
use crate::work::{exception, from_json, run, to_json};

/// The examples stay beside the model in memory and in a pickle. `save` leaves them out.
#[pyclass(frozen, module = "explain._native")]
pub struct Model(Arc<explain::Model>, PatternExamples);

/// A row per picture, or the pictures themselves.
#[derive(FromPyObject)]
enum Samples<'py> {
    Rows(PyReadonlyArray2<'py, f32>),
    Pictures(Vec<Source>),
}

/// With each one's label or else its labels, its group, and the classes.
type Examples<'py> = (Samples<'py>, Vec<usize>, Vec<Vec<usize>>, Vec<usize>, Vec<String>);
type Pickled<'py> = (Bound<'py, PyType>, (Vec<u8>, String));

impl From<(explain::Model, PatternExamples)> for Model {
    fn from((model, examples): (explain::Model, PatternExamples)) -> Self {
        Self(model.into(), examples)
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(bytes: &[u8], examples: &str) -> PyResult<Self> {
        Ok((explain::Model::from_bytes(bytes).map_err(exception)?, from_json(examples)?).into())
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        run(py, move |_| explain::Model::load_with_examples(&path)).map(Self::from)
    }

    #[staticmethod]
    fn fit(
        examples: Examples,
        dictionary: (Vec<String>, PyReadonlyArray2<f32>),
        settings: &str,
        encoder: Option<&Encoder>,
    ) -> PyResult<Self> {
        let ((samples, labels, label_sets, groups, classes), (concepts, atoms)) =
            (examples, dictionary);
        let (config, encoder) =
            (from_json::<Config>(settings)?, encoder.map(|encoder| encoder.0.clone()));
        let dictionary = ConceptList::new(concepts)
            .and_then(|list| ConceptDictionary::from_rows(&list, atoms.as_array()));
        let (rows, pictures) = match samples {
            Samples::Rows(rows) => (rows.as_array().to_owned(), Vec::new()),
            Samples::Pictures(sources) => (Default::default(), pictures(&sources)?),
        };
        let fitted = run(atoms.py(), move |context| {
            let encoder = encoder.map(|encoder| encoder.with_context(context));
            let data = match &encoder {
                Some(encoder) if !pictures.is_empty() => TrainingData::Pictures(&pictures, encoder),
                encoder => TrainingData::Embeddings(rows.view(), encoder.as_ref()),
            };
            explain::Model::fit(
                data,
                Targets {
                    classes: &classes,
                    labels: &labels,
                    label_sets: &label_sets,
                    groups: &groups,
                },
                &dictionary?,
                &config,
                context,
            )
        });
        fitted.map(Self::from)
    }

    fn with_pattern_name(&self, number: usize, name: &str) -> PyResult<Self> {
        Ok((self.0.with_pattern_name(number, name).map_err(exception)?, self.1.clone()).into())
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Pickled<'py>> {
        Ok((this.get_type(), (this.get().0.to_bytes(), to_json(&this.get().1)?)))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let model = self.0.clone();
        run(py, move |_| model.save(&path))
    }

    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    fn labels(&self) -> Option<Vec<String>> {
        self.0.labels()
    }

    fn concepts(&self) -> &[String] {
        self.0.concepts()
    }

    fn dimensions(&self) -> usize {
        self.0.dimensions()
    }

    /// The model's own encoder, or `name` if it is the same one.
    fn encoder(&self, py: Python, name: Option<String>) -> PyResult<Encoder> {
        let model = self.0.clone();
        run(py, move |context| {
            Ok(Encoder(Predictor::new(model, name.as_deref(), context)?.encoder().clone()))
        })
    }

    fn explain_pictures(
        &self,
        py: Python,
        encoder: &Encoder,
        sources: Vec<Source>,
    ) -> PyResult<Explained> {
        let (model, encoder, pictures) = (self.0.clone(), encoder.0.clone(), pictures(&sources)?);
        let all = run(py, move |context| {
            Predictor::with_encoder(model, &encoder, context)?
                .explain(&pictures)?
                .into_iter()
                .collect()
        })?;
        Ok(Explained(all, self.0.clone()))
    }

    fn explain_rows(
        &self,
        rows: PyReadonlyArray2<f32>,
        regions: Option<PyReadonlyArray2<u8>>,
    ) -> PyResult<Explained> {
        let read = |table: PyReadonlyArray2<u8>| {
            let all: Option<_> = table
                .as_array()
                .outer_iter()
                .map(|row| Regions::from_bytes(&row.to_vec()))
                .collect();
            all.ok_or_else(|| {
                PyValueError::new_err(format!(
                    "the {} rows of regions are not from explain embed --regions",
                    table.shape()[0]
                ))
            })
        };
        let (py, model, regions) = (rows.py(), self.0.clone(), regions.map(read).transpose()?);
        let rows = rows.as_array().to_owned();
        Ok(Explained(
            run(py, move |context| model.explain(rows.view(), regions, context))?,
            self.0.clone(),
        ))
    }
}

/// Explanations, and the model that made them.
#[pyclass(frozen)]
pub struct Explained(Vec<Explanation>, Arc<explain::Model>);

#[pymethods]
impl Explained {
    fn json(&self) -> PyResult<String> {
        to_json(&self.0)
    }

    fn codes(&self) -> Vec<Vec<f32>> {
        self.0.iter().map(|why| self.1.code_row(why)).collect()
    }

    /// With several labels, whether each picture gets each.
    fn answers(&self) -> Vec<Vec<bool>> {
        let labels = self.1.labels().unwrap_or_default();
        self.0
            .iter()
            .map(|why| {
                why.decisions
                    .iter()
                    .zip(&labels)
                    .map(|(why, label)| why.prediction == *label)
                    .collect()
            })
            .collect()
    }

    fn probabilities(&self) -> Vec<Vec<f32>> {
        self.0.iter().map(|why| self.1.probabilities(why)).collect()
    }
}

#[pyfunction]
pub fn draw(explanation: &str, source: Option<Source>, model: Option<&Model>) -> PyResult<String> {
    let (picture, none) = (source.as_ref().map(Source::picture), PatternExamples::default());
    Ok(from_json::<Explanation>(explanation)?
        .to_svg(picture.as_ref(), model.map_or(&none, |model| &model.1)))
}

#[pyfunction]
pub fn describe(explanation: &str) -> PyResult<String> {
    Ok(from_json::<Explanation>(explanation)?.to_string())
}
