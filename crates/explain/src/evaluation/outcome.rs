//! What a model made of a picture whose class is known.

use std::sync::Arc;

use crate::numeric::share;
use crate::{ConceptContribution, Explanation, Model};

#[derive(Clone)]
pub(crate) struct Outcome {
    pub why: Explanation,
    pub label: usize,
    pub prediction: usize,
    /// The model that explained it.
    pub model: Arc<Model>,
}

impl Outcome {
    pub(crate) fn new(why: Explanation, label: usize, model: &Arc<Model>) -> Self {
        let prediction =
            model.classes.iter().position(|class| *class == why.prediction).unwrap_or(0);
        let why = Explanation { label: Some(model.classes[label].clone()), ..why };
        Self { why, label, prediction, model: model.clone() }
    }

    pub(crate) fn is_right(&self) -> bool {
        self.label == self.prediction
    }

    pub(crate) fn concept(&self, atom: usize) -> Option<&ConceptContribution> {
        self.why.concepts.iter().find(|concept| concept.atom == atom)
    }
}

pub(crate) fn accuracy(outcomes: &[Outcome]) -> f64 {
    share(outcomes.iter().map(Outcome::is_right))
}
