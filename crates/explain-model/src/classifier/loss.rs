//! The cross-entropy of sparse codes, and its gradient.
//!
//! The kernels work on a [`Line`] of classes at a time. So the solvers store a matrix row by row,
//! with each row padded to a whole number of lines. That number is called the row's `width`.

use encoder_kernels::Isa;
use encoder_kernels::logistic::{Line, add, cross_entropy, gather, scatter};
use ndarray::{Array2, ArrayView2, s};

use super::problem::Solution;
use crate::code::Code;

/// The number of values in a line.
pub(super) const LANES: usize = size_of::<Line>() / size_of::<f32>();

/// The logit of a class that is only padding. Its probability is zero.
pub(super) const PADDING_LOGIT: f32 = -1e30;

/// Returns `count` lines of zeros.
pub(super) fn zero_lines(count: usize) -> Vec<Line> {
    vec![[0.0; LANES]; count]
}

/// Copies padded rows into a matrix with a column for each class.
pub(super) fn unpadded(lines: &[Line], classes: usize) -> Array2<f32> {
    let width = classes.div_ceil(LANES);
    let shape = (lines.len() / width, width * LANES);
    let padded =
        ArrayView2::from_shape(shape, lines.as_flattened()).expect("the lines are whole rows");

    padded.slice(s![.., ..classes]).to_owned()
}

/// Copies padded weights and a padded bias into a solution.
pub(super) fn unpadded_solution(weights: &[Line], bias: &[Line], classes: usize) -> Solution {
    Solution {
        weights: unpadded(weights, classes).mapv(f64::from),
        bias: unpadded(bias, classes).mapv(f64::from).into_flat(),
    }
}

/// Returns a copy of the bias in which the padding can never win.
pub(super) fn masked(bias: &[Line], classes: usize) -> Vec<Line> {
    let mut lines = bias.to_vec();
    lines.as_flattened_mut()[classes..].fill(PADDING_LOGIT);
    lines
}

/// The cross-entropy of some examples, summed over them.
pub(super) struct Loss {
    pub total: f64,
    /// The gradient in the bias, followed by the gradient in the weights.
    pub gradient: Vec<Line>,
}

/// Computes the loss of labelled codes, each multiplied by `scale`. The bias must be [`masked`].
pub(super) fn loss_of_codes(
    examples: &[(&Code, usize)],
    scale: f32,
    weights: &[Line],
    bias: &[Line],
) -> Loss {
    let isa = Isa::best();
    let width = bias.len();
    let mut total = 0.0;
    let mut gradient = zero_lines(width + weights.len());

    // For each entry of a code, this holds where its row of weights starts, and its coefficient.
    let mut rows = Vec::new();
    // This first holds a code's logits, and then its loss's gradient in them.
    let mut errors = bias.to_vec();

    for &(code, label) in examples {
        let entries = code.entries.iter();
        rows.clear();
        rows.extend(entries.map(|entry| (entry.atom * width, entry.coefficient * scale)));

        errors.copy_from_slice(bias);
        gather(isa, &mut errors, &rows, weights);
        total += cross_entropy(isa, &mut errors, label);

        scatter(isa, &errors, &rows, &mut gradient[width..]);
        add(isa, &mut gradient, 1.0, &errors);
    }
    Loss { total, gradient }
}
