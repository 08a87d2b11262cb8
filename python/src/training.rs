//! Copies what a model learns from out of Python, and passes it to the library's one `fit`.

use concept_dict::{ConceptDictionary, ConceptList};
use explain::{
    CachedEncoder, ConceptAnswers, Config, Context, Error, Model, PatternExamples, SignValues,
    TrainingData,
};
use image_sets::Picture;
use ndarray::{Array2, ArrayView2};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::pictures::{Source, existing_pictures};

/// The `X` of scikit-learn, as Python passes it.
#[derive(FromPyObject)]
pub enum PythonSamples<'py> {
    /// An array with one embedding per picture.
    Embeddings(PyReadonlyArray2<'py, f32>),
    /// The pictures themselves.
    Pictures(Vec<Source>),
}

impl PythonSamples<'_> {
    /// A copy that a thread can read without the GIL.
    pub fn copied(&self) -> PyResult<Samples> {
        Ok(match self {
            Self::Embeddings(rows) => Samples::Embeddings(rows.as_array().to_owned()),
            Self::Pictures(sources) => Samples::Pictures(existing_pictures(sources)?),
        })
    }
}

/// The training pictures, or their embeddings.
pub enum Samples {
    /// One embedding per picture.
    Embeddings(Array2<f32>),
    /// The pictures themselves.
    Pictures(Vec<Picture>),
}

/// What is known of each training picture. It is read from `Targets` in `explain/_targets.py`,
/// which documents the fields.
#[derive(FromPyObject)]
pub struct Targets {
    names: Vec<String>,
    labels: Vec<usize>,
    label_sets: Vec<Vec<usize>>,
    groups: Vec<usize>,
    concepts: Vec<ConceptColumn>,
    signs: Vec<SignColumn>,
}

/// A taught concept, and whether each picture has it. It is read from `ConceptColumn` in Python.
#[derive(FromPyObject)]
struct ConceptColumn {
    text: String,
    answers: Vec<Option<bool>>,
}

/// A taught sign, and each picture's value. It is read from `SignColumn` in Python.
#[derive(FromPyObject)]
struct SignColumn {
    name: String,
    values: Vec<Option<String>>,
}

/// The words that explanations draw on, with one row of `embeddings` for each of the `texts`.
pub fn dictionary(
    texts: Vec<String>,
    embeddings: ArrayView2<f32>,
) -> Result<ConceptDictionary, Error> {
    let list = ConceptList::new(texts)?;
    Ok(ConceptDictionary::from_rows(&list, embeddings)?)
}

/// Everything that one fit needs. None of it belongs to Python.
pub struct Training {
    /// The pictures, or their embeddings.
    pub samples: Samples,
    /// Their labels, groups and taught concepts.
    pub targets: Targets,
    /// The words that explanations draw on.
    pub dictionary: ConceptDictionary,
    /// The settings and the fixes.
    pub config: Config,
    /// Pictures need an encoder. With embeddings, the model only records which one made them.
    pub encoder: Option<CachedEncoder>,
}

impl Training {
    /// Trains a model, and also returns the thumbnails that illustrate its patterns.
    pub fn fit(self, context: &Context) -> Result<(Model, PatternExamples), Error> {
        let encoder = self.encoder.map(|encoder| encoder.with_context(context));
        let data = match (&self.samples, &encoder) {
            (Samples::Embeddings(rows), _) => {
                TrainingData::Embeddings(rows.view(), encoder.as_ref())
            }
            (Samples::Pictures(pictures), Some(encoder)) => {
                TrainingData::Pictures(pictures, encoder)
            }
            (Samples::Pictures(_), None) => {
                return Err(Error::Config("pictures need an encoder, such as Encoder()".into()));
            }
        };

        let mut concepts = Vec::new();
        for column in self.targets.concepts {
            concepts.push(ConceptAnswers { text: column.text, answers: column.answers });
        }

        let mut signs = Vec::new();
        for column in self.targets.signs {
            signs.push(SignValues { name: column.name, values: column.values });
        }

        let targets = explain::Targets {
            classes: &self.targets.names,
            labels: &self.targets.labels,
            label_sets: &self.targets.label_sets,
            groups: &self.targets.groups,
            concepts: &concepts,
            signs: &signs,
        };
        explain::fit(data, targets, &self.dictionary, &self.config, context)
    }
}
