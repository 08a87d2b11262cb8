//! The cross-entropy of codes and its gradient, on whole vectors of classes.

use encoder_kernels::Isa;
use encoder_kernels::logistic::{Line, add, cross_entropy, gather, scatter};
use ndarray::{Array2, ArrayView2, s};

use crate::Code;

pub(super) const LANES: usize = size_of::<Line>() / size_of::<f32>();

/// A matrix from rows that are filled up to whole lines.
pub(super) fn unpadded(lines: &[Line], classes: usize) -> Array2<f32> {
    let width = classes.div_ceil(LANES);
    let padded = ArrayView2::from_shape((lines.len() / width, width * LANES), lines.as_flattened());
    padded.expect("the lines are whole rows").slice(s![.., ..classes]).to_owned()
}

/// The bias, filled up with classes that never win.
pub(super) fn masked(bias: &[Line], classes: usize) -> Vec<Line> {
    let mut lines = bias.to_vec();
    lines.as_flattened_mut()[classes..].fill(-1e30);
    lines
}

/// The summed loss of the codes times `scale`, and its gradient in the bias and then in the weights.
pub(super) fn loss_of_codes(
    examples: &[(&Code, usize)],
    scale: f32,
    weights: &[Line],
    bias: &[Line],
) -> (f64, Vec<Line>) {
    let (width, mut total, mut errors) = (bias.len(), 0.0, bias.to_vec());
    let (mut gradient, mut rows) = (vec![[0.0; LANES]; width + weights.len()], Vec::new());
    let isa = Isa::best();
    for &(code, label) in examples {
        rows.clear();
        rows.extend(
            code.entries.iter().map(|entry| (entry.atom * width, entry.coefficient * scale)),
        );
        errors.copy_from_slice(bias);
        gather(isa, &mut errors, &rows, weights);
        total += cross_entropy(isa, &mut errors, label);
        scatter(isa, &errors, &rows, &mut gradient[width..]);
        add(isa, &mut gradient, 1.0, &errors);
    }
    (total, gradient)
}
