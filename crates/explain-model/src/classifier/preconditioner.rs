//! The preconditioner of L-BFGS: a guess at how the cost curves, which makes the way to the minimum
//! about three times shorter.
//!
//! A class's logit matters only for the examples near that class. For those, raising the bias does
//! nearly the same as raising the weights along their mean, so the cost has a long flat valley.
//! Centring the features separately for each class removes the valley.

use encoder_kernels::Isa;
use encoder_kernels::logistic::Line;
use itertools::izip;

use super::loss::LANES;

/// The tuned numbers of the guess.
struct PreconditionerParams {
    /// The share of an example's sharpest possible curvature that a fit meets on average.
    typical_curvature: f32,
    /// The examples that matter to a class lie this far from the overall mean toward its own mean.
    toward_class: f32,
    /// The least penalty that is assumed, so that an unused feature causes no division by zero.
    min_penalty: f32,
}

const PARAMS: PreconditionerParams =
    PreconditionerParams { typical_curvature: 0.1, toward_class: 0.7, min_penalty: 1e-12 };

/// The guessed curvature of a cost whose argument is a matrix with a column for each class, a first
/// row of biases, and then a row of weights for each feature.
pub(super) struct Preconditioner {
    bias_curvatures: Vec<Line>,
    feature_curvatures: Vec<f32>,
    /// For each feature and class, the value on which the feature is centred.
    centres: Vec<Line>,
}

impl Preconditioner {
    /// `sums` is laid out like the cost's argument. It holds each class's number of examples, and
    /// then the sums of their features. `energies` holds each feature's sum of squares.
    pub(super) fn new(mut sums: Vec<Line>, energies: &[f32], classes: usize, l2: f64) -> Self {
        let mut centres = sums.split_off(classes.div_ceil(LANES));
        let counts = sums.as_flattened();
        let examples = counts.iter().sum::<f32>().max(1.0);

        for row in centres.as_flattened_mut().chunks_mut(counts.len()) {
            let shared = (1.0 - PARAMS.toward_class) * row.iter().sum::<f32>() / examples;
            for (sum, count) in row[..classes].iter_mut().zip(counts) {
                *sum = shared + PARAMS.toward_class * *sum / count.max(1.0);
            }
        }

        let mut bias_curvatures = sums;
        for count in bias_curvatures.as_flattened_mut() {
            *count = PARAMS.typical_curvature * count.max(1.0);
        }

        let penalty = (l2 as f32).max(PARAMS.min_penalty);
        let feature_curvatures = energies
            .iter()
            .map(|energy| PARAMS.typical_curvature * energy / classes as f32 + penalty)
            .collect();

        Self { bias_curvatures, feature_curvatures, centres }
    }

    /// Replaces a gradient with the step that this curvature suggests, multiplied by `gain`.
    pub(super) fn divide(&self, gradient: &mut [Line], gain: f32) {
        let width = self.bias_curvatures.len();
        let (biases, weights) = gradient.split_at_mut(width);
        let biases = biases.as_flattened_mut();
        let bias_gradient = biases.to_vec();

        for (bias, curvature) in biases.iter_mut().zip(self.bias_curvatures.as_flattened()) {
            *bias = gain * *bias / curvature;
        }

        Isa::best().vectorise(
            #[inline(always)]
            || {
                let rows = weights.chunks_mut(width).zip(self.centres.chunks(width));
                for ((row, centres), curvature) in rows.zip(&self.feature_curvatures) {
                    let factor = gain / curvature;
                    let row = row.as_flattened_mut();
                    let classes = izip!(row, centres.as_flattened(), &mut *biases, &bias_gradient);

                    // The step is taken for the centred feature, and the bias makes up for it.
                    for (weight, centre, bias, bias_partial) in classes {
                        *weight = (*weight - centre * bias_partial) * factor;
                        *bias -= centre * *weight;
                    }
                }
            },
        );
    }
}
