//! A batch of explanations, in each of the forms that `ConceptClassifier` returns.

use std::sync::Arc;

use explain::{Explanation, Model};
use pyo3::prelude::*;

use crate::json::{from_json, to_json};

/// One explanation per picture, and the model that made them.
#[pyclass(frozen)]
pub struct Explanations {
    /// The explanations, in the order of the pictures.
    pub all: Vec<Explanation>,
    /// The model that made them.
    pub model: Arc<Model>,
}

#[pymethods]
impl Explanations {
    /// A JSON array of the objects that `explain predict --json` prints.
    fn json(&self) -> PyResult<String> {
        to_json(&self.all)
    }

    /// For each picture, a value for each of the model's concepts.
    fn codes(&self) -> Vec<Vec<f32>> {
        self.all.iter().map(|explanation| self.model.code_row(explanation)).collect()
    }

    /// For each picture, the probability of each class, or of each label.
    fn probabilities(&self) -> Vec<Vec<f32>> {
        self.all.iter().map(|explanation| self.model.probabilities(explanation)).collect()
    }

    /// For each picture, the name of the predicted class.
    fn predictions(&self) -> Vec<String> {
        self.all.iter().map(|explanation| explanation.prediction.clone()).collect()
    }

    /// For each picture, whether a multi-label model gives it each of the labels.
    fn given_labels(&self) -> Vec<Vec<bool>> {
        let labels = self.model.labels().unwrap_or_default();
        self.all.iter().map(|explanation| given_labels(explanation, &labels)).collect()
    }
}

/// Whether the explained picture is given each of `labels`.
fn given_labels(explanation: &Explanation, labels: &[String]) -> Vec<bool> {
    let mut given = Vec::new();

    // An answer is either its label, such as "dog", or the opposite, "not dog".
    for (answer, label) in explanation.answers().iter().zip(labels) {
        given.push(answer.prediction == *label);
    }

    given
}

/// An explanation that is given as JSON, in the text form that `explain predict` prints.
#[pyfunction]
pub fn describe(explanation: &str) -> PyResult<String> {
    let explanation: Explanation = from_json(explanation)?;
    Ok(explanation.to_string())
}
