//! L-BFGS's preconditioner: a guess at how the cost curves, which makes the way to its minimum about three times shorter.
//!
//! A class's logit matters only for the examples near that class. There, its bias and its weights along
//! their mean do nearly the same, which makes a long flat valley. Centring each class takes that away.

use encoder_kernels::Isa;
use encoder_kernels::logistic::Line;
use itertools::izip;

use super::loss::LANES;

/// The part of each example's sharpest curvature that a fit meets, on the whole.
const TYPICAL: f32 = 0.1;
/// The examples that matter lie this far from the mean of all toward the class's own.
const TOWARD_CLASS: f32 = 0.7;

/// For a matrix with a first row of biases, a row of weights per feature, and a column per class.
pub(super) struct Preconditioner {
    of_biases: Vec<Line>,
    of_features: Vec<f32>,
    centres: Vec<Line>,
}

impl Preconditioner {
    /// `sums` is such a matrix, with each class's number of examples and the sums of their features.
    /// `energies` has each feature's sum of squares.
    pub(super) fn new(mut sums: Vec<Line>, energies: &[f32], classes: usize, l2: f64) -> Self {
        let mut centres = sums.split_off(classes.div_ceil(LANES));
        let (counts, total) =
            (sums.as_flattened_mut(), |values: &[f32]| values.iter().sum::<f32>());
        let examples = total(counts).max(1.0);
        for row in centres.as_flattened_mut().chunks_mut(counts.len()) {
            let shared = (1.0 - TOWARD_CLASS) * total(row) / examples;
            for (sum, count) in row[..classes].iter_mut().zip(&*counts) {
                *sum = shared + TOWARD_CLASS * *sum / count.max(1.0);
            }
        }
        counts.iter_mut().for_each(|count| *count = TYPICAL * count.max(1.0));
        let of_feature = |energy: &f32| TYPICAL * energy / classes as f32 + (l2 as f32).max(1e-12);
        Self { of_biases: sums, of_features: energies.iter().map(of_feature).collect(), centres }
    }

    /// Makes a gradient the step that this curvature suggests, times `gain`.
    pub(super) fn divide(&self, gradient: &mut [Line], gain: f32) {
        let width = self.of_biases.len();
        let (biases, weights) = gradient.split_at_mut(width);
        let pulls = biases.to_vec();
        for (bias, curvature) in izip!(biases.as_flattened_mut(), self.of_biases.as_flattened()) {
            *bias = gain * *bias / curvature;
        }
        Isa::best().vectorise(
            #[inline(always)]
            || {
                let rows = izip!(weights.chunks_mut(width), self.centres.chunks(width));
                for ((row, centres), curvature) in rows.zip(&self.of_features) {
                    let (row, centres, factor) =
                        (row.as_flattened_mut(), centres.as_flattened(), gain / curvature);
                    let (biases, pulls) = (biases.as_flattened_mut(), pulls.as_flattened());
                    for (weight, centre, bias, pull) in izip!(row, centres, biases, pulls) {
                        *weight = (*weight - centre * pull) * factor;
                        *bias -= centre * *weight;
                    }
                }
            },
        );
    }
}
