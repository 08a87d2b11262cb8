//! Compares two models on the same test pictures.

use explain_numeric::{FEWEST_GROUPS_TO_COMPARE, SIGNIFICANCE_LEVEL, TestDesign, share};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// How another model compares with this one, on the pictures whose true class both know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Versus {
    /// The other model's hash.
    pub model_hash: String,
    /// The number of pictures that are compared.
    pub images: usize,
    /// The other model's accuracy on those pictures.
    pub accuracy: f64,
    /// If both models give several labels, the mean average precision of this one and of the other,
    /// over the labels that both know.
    #[serde(default)]
    pub mean_average_precisions: Option<[f64; 2]>,
    /// The number of pictures that only this model gets right.
    pub only_this_right: usize,
    /// The number of pictures that only the other model gets right.
    pub only_other_right: usize,
    /// The number of groups among the pictures, if any group has several. The pictures of one group
    /// tend to favour the same model, so the test counts groups.
    #[serde(default)]
    pub groups: Option<usize>,
    /// Whether there are so few groups, or pictures, that no difference could be significant.
    #[serde(default)]
    pub too_few_to_tell: bool,
    /// How often two equally good models would differ by at least this much. Without groups, this
    /// is the p-value of McNemar's exact test.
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
    /// `groups` has the group of each.
    pub fn new(model_hash: String, pairs: Vec<Disagreement>, groups: &[usize]) -> Self {
        let rights = pairs.iter().map(|it| [it.prediction == it.label, it.other == it.label]);
        let p_value = TestDesign::default().p_value(groups.iter().copied().zip(rights));
        let group_count = groups.iter().unique().count();

        let images = pairs.len();
        let accuracy = share(pairs.iter().map(|pair| pair.other == pair.label));

        let mut disagreements = pairs;
        disagreements.retain(|pair| pair.prediction != pair.other);

        let only_this_right =
            disagreements.iter().filter(|pair| pair.prediction == pair.label).count();
        let only_other_right = disagreements.iter().filter(|pair| pair.other == pair.label).count();

        Self {
            model_hash,
            images,
            accuracy,
            mean_average_precisions: None,
            only_this_right,
            only_other_right,
            groups: (group_count < images).then_some(group_count),
            too_few_to_tell: group_count < FEWEST_GROUPS_TO_COMPARE,
            p_value,
            could_be_chance: p_value >= SIGNIFICANCE_LEVEL,
            disagreements,
        }
    }
}
