//! A trained classifier: one weight per concept and class.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use crate::Code;
use crate::code::Entry;

const FILLER_CONTRIBUTION: f32 = 0.05;
const FILLER_PROBABILITY: f32 = 0.01;

/// Weights and biases, centred across classes.
#[derive(Debug, Clone, PartialEq)]
pub struct Classifier {
    /// One row per concept, one column per class.
    pub weights: Array2<f32>,
    pub bias: Array1<f32>,
    /// With several labels, the lead in logits that each needs over its "not". The classes then come in such pairs.
    pub thresholds: Vec<f32>,
}

impl Classifier {
    pub(super) fn centred(mut weights: Array2<f64>, mut bias: Array1<f64>) -> Self {
        let classes = bias.len() as f64;
        weights -= &(weights.sum_axis(Axis(1)) / classes).insert_axis(Axis(1));
        bias -= bias.sum() / classes;
        Self {
            weights: weights.mapv(|weight| weight as f32),
            bias: bias.mapv(|bias| bias as f32),
            thresholds: Vec::new(),
        }
    }

    /// The bias plus each concept's contribution, added in the code's order.
    pub fn logits(&self, code: &Code) -> Array1<f32> {
        let mut logits = self.bias.clone();
        for entry in &code.entries {
            logits.scaled_add(entry.coefficient, &self.weights.row(entry.atom));
        }
        let is_out = |class: usize| code.label.is_some_and(|label| label != class / 2);
        logits
            .indexed_iter_mut()
            .filter(|(class, _)| is_out(*class))
            .for_each(|(_, logit)| *logit = -1e30);
        logits
    }

    /// What must be added to each logit before the largest wins.
    fn handicap(&self, class: usize) -> f32 {
        self.thresholds.get(class / 2).map_or(0.0, |threshold| -threshold * (class % 2) as f32)
    }

    /// The predicted class.
    pub fn decide(&self, logits: &Array1<f32>) -> usize {
        argmax(
            Array1::from_shape_fn(logits.len(), |class| logits[class] + self.handicap(class))
                .view(),
        )
    }

    /// Drops the entries that add next to nothing to the predicted class and move no probability, while
    /// the prediction stays. The first few are `kept` anyway.
    pub fn drop_filler(&self, code: &mut Code, kept: usize) {
        let mut logits = self.logits(code);
        let (class, before) = (self.decide(&logits), probabilities(logits.view()));
        let mut index = 0;
        code.entries.retain(|entry| {
            let pushes = &self.weights.row(entry.atom) * entry.coefficient;
            let without = &logits - &pushes;
            index += 1;
            let is_filler = index > kept
                && pushes[class].abs() < FILLER_CONTRIBUTION
                && self.decide(&without) == class
                && (probabilities(without.view()) - &before)
                    .iter()
                    .all(|change| change.abs() < FILLER_PROBABILITY);
            if is_filler {
                logits = without;
            }
            !is_filler
        });
    }

    /// How much more an entry adds to `class`'s logit than to `rival`'s.
    pub fn lead(&self, atom: usize, coefficient: f32, [class, rival]: [usize; 2]) -> f32 {
        coefficient * (self.weights[[atom, class]] - self.weights[[atom, rival]])
    }

    /// The fewest atoms whose removal changes the prediction, and the prediction without them.
    /// Against any one rival, the best to remove are those with the largest leads, so this is exact.
    pub fn smallest_flip(&self, code: &Code) -> Option<(Vec<usize>, usize)> {
        let logits = self.logits(code);
        let class = self.decide(&logits);
        let against = |rival: usize| {
            let lead = |entry: &Entry| {
                (self.lead(entry.atom, entry.coefficient, [class, rival]), entry.atom)
            };
            let mut leads = Vec::from_iter(code.entries.iter().map(lead));
            leads.sort_by(|a, b| b.0.total_cmp(&a.0));
            let mut margin =
                logits[class] - logits[rival] + self.handicap(class) - self.handicap(rival);
            let last = leads.iter().position(|(lead, _)| {
                margin -= lead;
                margin < 0.0
            })?;
            Some((leads[..=last].iter().map(|(_, atom)| *atom).collect::<Vec<_>>(), margin))
        };
        let flips = (0..logits.len()).filter_map(against);
        let (atoms, _) =
            flips.min_by(|a, b| a.0.len().cmp(&b.0.len()).then(a.1.total_cmp(&b.1)))?;
        let mut without = code.clone();
        without.entries.retain(|entry| !atoms.contains(&entry.atom));
        Some((atoms, self.decide(&self.logits(&without))))
    }
}

/// The first of the largest.
pub fn argmax(values: ArrayView1<f32>) -> usize {
    (0..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

/// The softmax.
pub fn probabilities(logits: ArrayView1<f32>) -> Array1<f32> {
    let peak = logits[argmax(logits)];
    let odds = logits.mapv(|logit| (logit - peak).exp());
    &odds / odds.sum()
}
