//! Compares two models on the same test pictures.

use explain_numeric::{mcnemar, share};
use serde::{Deserialize, Serialize};

/// The conventional p-value below which a difference counts as statistically significant.
const SIGNIFICANCE_LEVEL: f64 = 0.05;

/// How another model compares with this one, on the pictures whose true class both know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Versus {
    /// The other model's hash.
    pub model_hash: String,
    /// The number of pictures that are compared.
    pub images: usize,
    /// The other model's accuracy on those pictures.
    pub accuracy: f64,
    /// The number of pictures that only this model gets right.
    pub only_this_right: usize,
    /// The number of pictures that only the other model gets right.
    pub only_other_right: usize,
    /// The p-value of the exact McNemar test: how often two equally good models would differ by at
    /// least this much.
    pub p_value: f64,
    /// Whether the p-value is 0.05 or more, so that neither model is shown to be better.
    pub could_be_chance: bool,
    /// The pictures for which the two models predict differently.
    pub disagreements: Vec<Disagreement>,
}

/// A picture, with its true class and two models' predictions.
///
/// For multi-label models, each of those three is a list of labels, joined by ", ".
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Disagreement {
    /// The picture's name.
    pub image: String,
    /// Its true class.
    pub label: String,
    /// This model's prediction.
    pub prediction: String,
    /// The other model's prediction.
    pub other: String,
}

impl Versus {
    /// Compares this model with the one that has `model_hash`.
    ///
    /// `pairs` has an entry for every picture, also where the models agree. Its classes are
    /// compared as text, so each must be spelled in one way, and lists of labels in one order.
    pub fn new(model_hash: String, pairs: Vec<Disagreement>) -> Self {
        let images = pairs.len();
        let accuracy = share(pairs.iter().map(|pair| pair.other == pair.label));

        let mut disagreements = pairs;
        disagreements.retain(|pair| pair.prediction != pair.other);

        let only_this_right =
            disagreements.iter().filter(|pair| pair.prediction == pair.label).count();
        let only_other_right = disagreements.iter().filter(|pair| pair.other == pair.label).count();
        let p_value = mcnemar(only_this_right, only_other_right);

        Self {
            model_hash,
            images,
            accuracy,
            only_this_right,
            only_other_right,
            p_value,
            could_be_chance: p_value >= SIGNIFICANCE_LEVEL,
            disagreements,
        }
    }
}
