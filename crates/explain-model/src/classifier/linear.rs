//! A trained linear classifier: one weight for each concept and class.

use ndarray::{Array1, Array2, ArrayView1, Axis, CowArray, Ix1};

use crate::code::Code;

/// Weights and biases, which are centred so that each sums to zero across the classes.
#[derive(Debug, Clone, PartialEq)]
pub struct Classifier {
    /// One row per concept, and one column per class.
    pub weights: Array2<f32>,
    pub bias: Array1<f32>,
}

impl Classifier {
    /// Centres a solver's result. That changes no prediction, and makes each weight a comparison
    /// with the average class.
    pub(super) fn centred(mut weights: Array2<f64>, mut bias: Array1<f64>) -> Self {
        let class_count = bias.len() as f64;
        weights -= &(weights.sum_axis(Axis(1)) / class_count).insert_axis(Axis(1));
        bias -= bias.sum() / class_count;

        Self { weights: weights.mapv(|weight| weight as f32), bias: bias.mapv(|bias| bias as f32) }
    }

    /// Returns the bias plus each concept's contribution, added in the code's order.
    pub fn logits(&self, code: &Code) -> Array1<f32> {
        let mut logits = self.bias.clone();
        for entry in &code.entries {
            logits.scaled_add(entry.coefficient, &self.weights_in(code, entry.atom));
        }
        logits
    }

    /// Returns each class's weight for one entry of a code.
    ///
    /// The subject as a whole has no row of its own. Its weights are the mean of those of the words
    /// that it is made of, so moving credit to it changes no logit.
    pub fn weights_in(&self, code: &Code, atom: usize) -> CowArray<'_, f32, Ix1> {
        if atom < self.weights.nrows() {
            return self.weights.row(atom).into();
        }

        let total: f32 = code.unearned.iter().map(|part| part.coefficient).sum();
        let mut weights = Array1::zeros(self.bias.len());
        for part in &code.unearned {
            weights.scaled_add(part.coefficient / total, &self.weights.row(part.atom));
        }
        weights.into()
    }
}

/// Returns the index of the largest value, or of the first if several are equal.
pub fn argmax(values: ArrayView1<f32>) -> usize {
    let mut best = 0;
    for (index, &value) in values.iter().enumerate() {
        if value > values[best] {
            best = index;
        }
    }
    best
}

/// Turns logits into probabilities with the softmax.
pub fn probabilities(logits: ArrayView1<f32>) -> Array1<f32> {
    let peak = logits[argmax(logits)];
    let odds = logits.mapv(|logit| (logit - peak).exp());
    &odds / odds.sum()
}
