//! From codes to classes: multinomial logistic regression, with one weight per concept and class.

mod dense;
mod loss;
mod sgd;
mod sparse;
mod validation;

use ndarray::{Array1, Array2, ArrayView1, Axis};

pub(crate) use dense::fit_dense;
pub(crate) use validation::{Trained, train};

use crate::coding::Code;
use crate::config::Solver;
use crate::{Context, Error};

/// Weights and biases, centred across classes.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Classifier {
    /// One row per concept, one column per class.
    pub weights: Array2<f32>,
    pub bias: Array1<f32>,
}

/// Labelled codes to learn from.
#[derive(Clone)]
pub(crate) struct Problem<'a> {
    pub examples: Vec<(&'a Code, usize)>,
    pub atoms: usize,
    pub classes: usize,
    /// `T` in `W = U + T V`, where both `U` and `V` are penalised. Without it, `W` itself is.
    pub ties: Option<&'a Array2<f64>>,
    pub context: &'a Context,
}

impl Problem<'_> {
    fn labels(&self) -> Vec<usize> {
        self.examples.iter().map(|(_, label)| *label).collect()
    }

    /// One over the codes' root-mean-square norm, so that a penalty means the same for any coder.
    fn scale(&self) -> f64 {
        let entries = self.examples.iter().flat_map(|(code, _)| &code.entries);
        let squares: f64 = entries.map(|entry| f64::from(entry.coefficient).powi(2)).sum();
        if squares > 0.0 { (self.examples.len() as f64 / squares).sqrt() } else { 1.0 }
    }

    /// How much the ties magnify a weight's freedom, which a penalty must grow by to hold it as firmly.
    fn tie_gain(&self) -> f64 {
        1.0 + self.ties.map_or(0.0, |ties| (ties.pow2().sum() / self.atoms as f64).round())
    }

    /// Minimises `Σ loss + ½ l2 norm(W)²` on the scaled codes, and folds the scale back into `W`.
    pub(crate) fn fit(&self, solver: Solver, l2: f64, tolerance: f64) -> Result<Classifier, Error> {
        let scale = self.scale();
        let (weights, bias) = match solver {
            Solver::Linfa => dense::fit_codes(self, scale, l2)?,
            _ => sparse::fit(self, scale, l2, tolerance),
        };
        self.context.go_on().map(|()| Classifier::centred(weights * scale, bias))
    }
}

impl Classifier {
    fn centred(mut weights: Array2<f64>, mut bias: Array1<f64>) -> Self {
        let classes = bias.len() as f64;
        weights -= &(weights.sum_axis(Axis(1)) / classes).insert_axis(Axis(1));
        bias -= bias.sum() / classes;
        Self { weights: weights.mapv(|weight| weight as f32), bias: bias.mapv(|bias| bias as f32) }
    }

    /// The bias plus each concept's contribution, added in the code's order.
    pub(crate) fn logits(&self, code: &Code) -> Array1<f32> {
        let mut logits = self.bias.clone();
        for entry in &code.entries {
            logits.scaled_add(entry.coefficient, &self.weights.row(entry.atom));
        }
        logits
    }
}

/// The first of the largest.
pub(crate) fn argmax(values: ArrayView1<f32>) -> usize {
    (0..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

/// The softmax.
pub(crate) fn probabilities(logits: ArrayView1<f32>) -> Array1<f32> {
    let peak = logits[argmax(logits)];
    let odds = logits.mapv(|logit| (logit - peak).exp());
    &odds / odds.sum()
}

/// The predicted class and its probability.
pub(crate) fn verdict(logits: ArrayView1<f32>) -> (usize, f32) {
    let class = argmax(logits);
    (class, probabilities(logits)[class])
}

#[cfg(test)]
mod tests;
