//! Layer norm, activations and softmax, as branch-free loops that the compiler vectorises.

use crate::isa::{Portable, Simd};
use crate::layout::LANES;

/// Added to a small number, leaves its nearest integer in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// The non-linearity between the two layers of an MLP.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// `x Φ(x)`.
    Gelu,
    /// GELU by its tanh approximation.
    TanhGelu,
    /// `x sigmoid(1.702 x)`.
    QuickGelu,
}

/// The parameters of a layer norm.
#[derive(Debug, Clone)]
pub struct Norm {
    gain: Vec<f32>,
    shift: Vec<f32>,
    epsilon: f32,
}

/// What is done to each row on its way into a product.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Prelude<'a> {
    /// Nothing.
    None,
    /// A layer norm.
    Norm(&'a Norm),
    /// An activation.
    Activation(Activation),
    /// A softmax.
    Softmax,
    /// A softmax in which row `i` sees only its first `i + 1` values.
    CausalSoftmax,
}

#[inline(always)]
pub(crate) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The sum of `x - centre`, or of its square.
#[inline(always)]
pub(crate) fn sum<const SQUARES: bool>(simd: impl Simd, values: &[f32], centre: f32) -> f32 {
    let (lines, rest) = values.as_chunks::<LANES>();
    let mut sums = simd.splat(0.0);
    for line in lines {
        let line = simd.add(simd.load(line), simd.splat(-centre));
        sums = if SQUARES { simd.dot_f32(sums, line, line) } else { simd.add(sums, line) };
    }
    rest.iter()
        .fold(simd.total(sums), |sum, x| sum + (x - centre).powi(if SQUARES { 2 } else { 1 }))
}

/// `2^k` times a series in the remainder. The floor keeps products of results from going subnormal.
#[inline(always)]
fn exp(simd: impl Simd, x: f32) -> f32 {
    let x = x.clamp(-60.0, 60.0);
    let shifted = simd.mul_add(x, std::f32::consts::LOG2_E, ROUNDER);
    let rest = simd.mul_add(shifted - ROUNDER, -std::f32::consts::LN_2, x);
    let mut series = 1.0 / 720.0;
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = simd.mul_add(series, rest, term);
    }
    series * f32::from_bits((shifted.to_bits() << 23).wrapping_add(1_f32.to_bits()))
}

/// With erfc from Abramowitz and Stegun, formula 7.1.26.
#[inline(always)]
fn gelu(simd: impl Simd, x: f32) -> f32 {
    let z = x.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let t = simd.mul_add(z, 0.327_591_1, 1.0).recip();
    let mut series = 1.061_405_4;
    for term in [-1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6, 0.0] {
        series = simd.mul_add(series, t, term);
    }
    larger(x, 0.0) - 0.5 * x.abs() * series * exp(simd, -z * z)
}

#[inline(always)]
fn map_into(input: &[f32], output: &mut [f32], map: impl Fn(f32) -> f32) {
    for (to, &from) in output.iter_mut().zip(input) {
        *to = map(from);
    }
}

#[inline(always)]
fn softmax(simd: impl Simd, input: &[f32], output: &mut [f32]) {
    // Whole lines, so that no scalar tail is left to run.
    let lines = &mut output[..input.len().next_multiple_of(LANES)];
    if let Some(last) = lines.last_chunk_mut() {
        *last = [f32::MIN; LANES];
    }
    lines[..input.len()].copy_from_slice(input);
    let mut peaks = simd.splat(f32::MIN);
    for line in lines.as_chunks().0 {
        peaks = simd.max(peaks, simd.load(line));
    }
    let peak = simd.peak(peaks);
    for value in lines.iter_mut() {
        *value = if *value == f32::MIN { 0.0 } else { exp(simd, *value - peak) };
    }
    let inverse = sum::<false>(simd, lines, 0.0).recip();
    for value in lines {
        *value *= inverse;
    }
}

impl Norm {
    /// A norm that gives `gain · (x - mean) / sqrt(variance + epsilon) + shift`.
    pub fn new(gain: Vec<f32>, shift: Vec<f32>, epsilon: f32) -> Self {
        Self { gain, shift, epsilon }
    }

    /// Normalises one row, for the places where no product follows.
    pub fn apply(&self, input: &[f32], output: &mut [f32]) {
        self.normalise(Portable, input, output);
    }

    #[inline(always)]
    fn normalise(&self, simd: impl Simd, input: &[f32], output: &mut [f32]) {
        let count = input.len() as f32;
        let mean = sum::<false>(simd, input, 0.0) / count;
        let variance = sum::<true>(simd, input, mean) / count;
        let inverse = (variance + self.epsilon).sqrt().recip();
        for (((to, from), gain), shift) in
            output.iter_mut().zip(input).zip(&self.gain).zip(&self.shift)
        {
            *to = (from - mean) * inverse * gain + shift;
        }
    }
}

impl Prelude<'_> {
    /// Writes row number `index`. `output` is whole lines long, and zero past what earlier rows wrote.
    #[inline(always)]
    pub(crate) fn apply(self, simd: impl Simd, index: usize, input: &[f32], output: &mut [f32]) {
        match self {
            Self::None => output[..input.len()].copy_from_slice(input),
            Self::Norm(norm) => norm.normalise(simd, input, output),
            Self::Activation(Activation::Gelu) => map_into(
                input,
                output,
                #[inline(always)]
                |x| gelu(simd, x),
            ),
            Self::Activation(Activation::TanhGelu) => map_into(
                input,
                output,
                #[inline(always)]
                |x| x / (1.0 + exp(simd, x * simd.mul_add(x * x, -0.071_354_814, -1.595_769))),
            ),
            Self::Activation(Activation::QuickGelu) => {
                map_into(
                    input,
                    output,
                    #[inline(always)]
                    |x| x / (1.0 + exp(simd, -1.702 * x)),
                );
            }
            Self::Softmax => softmax(simd, input, output),
            Self::CausalSoftmax => softmax(simd, &input[..=index], output),
        }
    }
}
