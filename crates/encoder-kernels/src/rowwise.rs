//! The steps that are applied to each row of an input while it is packed for a product.

use crate::activation::{Activation, exp};
use crate::isa::{Portable, Simd};
use crate::layout::LANES;

/// The step that is applied to each row on its way into a product.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Prelude<'a> {
    /// The row is left as it is.
    None,
    /// The row goes through a layer norm.
    Norm(&'a Norm),
    /// Each value goes through an activation function.
    Activation(Activation),
    /// The row goes through a softmax.
    Softmax,
    /// Row `i` goes through a softmax of its first `i + 1` values, and its others become zero.
    CausalSoftmax,
}

impl Prelude<'_> {
    /// Applies the step to `input`, which is row number `index` of its matrix.
    ///
    /// `output` must be a whole number of lines long, and zero past what earlier rows wrote to it.
    #[inline(always)]
    pub(crate) fn apply(self, simd: impl Simd, index: usize, input: &[f32], output: &mut [f32]) {
        match self {
            Self::None => output[..input.len()].copy_from_slice(input),
            Self::Norm(norm) => norm.normalise(simd, input, output),
            Self::Activation(activation) => activation.apply(simd, input, output),
            Self::Softmax => softmax(simd, input, output),
            Self::CausalSoftmax => softmax(simd, &input[..=index], output),
        }
    }
}

/// The parameters of a layer norm.
#[derive(Debug, Clone)]
pub struct Norm {
    gain: Vec<f32>,
    shift: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    /// Creates the norm `gain · (x - mean) / sqrt(variance + epsilon) + shift`.
    pub fn new(gain: Vec<f32>, shift: Vec<f32>, epsilon: f32) -> Self {
        Self { gain, shift, epsilon }
    }

    /// Normalises one row. Where a product follows the norm, [`Prelude::Norm`] is faster.
    pub fn apply(&self, input: &[f32], output: &mut [f32]) {
        self.normalise(Portable, input, output);
    }

    #[inline(always)]
    fn normalise(&self, simd: impl Simd, input: &[f32], output: &mut [f32]) {
        let count = input.len() as f32;
        let mean = sum(simd, input) / count;
        let variance = sum_of_squares(simd, input, mean) / count;
        let inverse_deviation = (variance + self.epsilon).sqrt().recip();

        let columns = output.iter_mut().zip(input).zip(&self.gain).zip(&self.shift);
        for (((result, value), gain), shift) in columns {
            *result = (value - mean) * inverse_deviation * gain + shift;
        }
    }
}

/// Writes the softmax of `input` to `output`, followed by zeros up to the end of a line.
#[inline(always)]
fn softmax(simd: impl Simd, input: &[f32], output: &mut [f32]) {
    let padded = &mut output[..input.len().next_multiple_of(LANES)];
    padded[..input.len()].copy_from_slice(input);
    softmax_in_place(simd, padded, input.len());
}

/// Replaces the first `length` values of `padded` by their softmax, and the others by zeros.
///
/// The row is padded to whole lines, so that no loop ends with slow scalar steps.
#[inline(always)]
pub(crate) fn softmax_in_place(simd: impl Simd, padded: &mut [f32], length: usize) {
    const PADDING: f32 = f32::MIN;
    padded[length..].fill(PADDING);

    let mut peaks = simd.splat(PADDING);
    for line in padded.as_chunks().0 {
        peaks = simd.max(peaks, simd.load(line));
    }
    let peak = simd.max_lane(peaks);

    for value in padded.iter_mut() {
        *value = if *value == PADDING { 0.0 } else { exp(simd, *value - peak) };
    }

    let inverse_total = sum(simd, padded).recip();
    for value in padded {
        *value *= inverse_total;
    }
}

#[inline(always)]
fn sum(simd: impl Simd, values: &[f32]) -> f32 {
    let (lines, tail) = values.as_chunks::<LANES>();

    let mut sums = simd.splat(0.0);
    for line in lines {
        sums = simd.add(sums, simd.load(line));
    }
    tail.iter().fold(simd.sum_lanes(sums), |total, value| total + value)
}

/// Returns the sum of `(value - centre)²` over all values.
#[inline(always)]
pub(crate) fn sum_of_squares(simd: impl Simd, values: &[f32], centre: f32) -> f32 {
    let (lines, tail) = values.as_chunks::<LANES>();

    let mut sums = simd.splat(0.0);
    for line in lines {
        let deviations = simd.add(simd.load(line), simd.splat(-centre));
        sums = simd.dot_f32(sums, deviations, deviations);
    }
    tail.iter().fold(simd.sum_lanes(sums), |total, value| total + (value - centre).powi(2))
}
