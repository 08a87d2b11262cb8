//! Two models on the same pictures.

use serde::{Deserialize, Serialize};

use explain_numeric::{mcnemar, share};

/// How another model does, on the pictures whose label both know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Versus {
    /// The other model's hash.
    pub model_hash: String,
    /// The pictures that are compared.
    pub images: usize,
    /// The other model's accuracy.
    pub accuracy: f64,
    /// The pictures that only this model gets right.
    pub only_this_right: usize,
    /// The pictures that only the other gets right.
    pub only_other_right: usize,
    /// Of the exact McNemar test: how often two equal models would differ this much.
    pub p_value: f64,
    /// Whether that is 0.05 or more.
    pub could_be_chance: bool,
    /// Where their predictions differ.
    pub disagreements: Vec<Disagreement>,
}

/// A picture, and what two models make of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Disagreement {
    /// The picture.
    pub image: String,
    /// Its true class.
    pub label: String,
    /// This model's class.
    pub prediction: String,
    /// The other model's.
    pub other: String,
}

impl Versus {
    /// `pairs` has every picture, with each class spelled one way.
    pub fn new(model_hash: String, mut pairs: Vec<Disagreement>) -> Self {
        let (images, accuracy) =
            (pairs.len(), share(pairs.iter().map(|pair| pair.other == pair.label)));
        pairs.retain(|pair| pair.prediction != pair.other);
        let only_this_right = pairs.iter().filter(|pair| pair.prediction == pair.label).count();
        let only_other_right = pairs.iter().filter(|pair| pair.other == pair.label).count();
        let p_value = mcnemar(only_this_right, only_other_right);
        Self {
            model_hash,
            images,
            accuracy,
            only_this_right,
            only_other_right,
            p_value,
            could_be_chance: p_value >= 0.05,
            disagreements: pairs,
        }
    }
}
