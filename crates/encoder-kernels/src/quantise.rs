//! Chooses the scale of a span of f32 values, and rounds its blocks to lines of integers.
//!
//! In int8, word `j` of a line holds the block's values `j`, `j + 16`, `j + 32` and `j + 48`. In
//! int16 it holds the values `j` and `j + 16`. The parameter `IS_WEIGHTS` says whether the values
//! are a layer's weights or its input.

use crate::isa::Simd;
use crate::layout::{LANES, Line};
use crate::scalar::{ROUNDER, larger};

/// The largest norm that half a block of int8 may have. Rounding adds at most `0.5 √32`.
///
/// Without VNNI, each half of a block is summed in 16 bits, at twice the rate of f32. By
/// Cauchy-Schwarz that sum is at most `(178 + 2.83)² < 2¹⁵`, so it cannot overflow on any input.
const MAX_HALF_BLOCK_NORM: f32 = 178.0;

/// The norm of a span of int16. No value exceeds its span's norm, so each fits in 16 bits. By
/// Cauchy-Schwarz, the dot product of two spans fits in 31 bits.
const INT16_SPAN_NORM: f32 = 32_700.0;

/// The smallest scale, which keeps a span of zeros from causing a division by zero.
const MIN_SCALE: f32 = 1e-18;

/// The values that fill one line of int8.
pub(crate) type Int8Block = [[f32; LANES]; 4];

/// Returns the smallest scale at which a span fits in bytes and no integer sum overflows.
#[inline(always)]
pub(crate) fn int8_scale<const IS_WEIGHTS: bool>(simd: impl Simd, span: &[Int8Block]) -> f32 {
    let mut peaks = simd.splat(0.0);
    let mut largest_squares = 0.0;

    for block in span {
        for half in block.as_chunks::<2>().0 {
            let first = simd.load(&half[0]);
            let second = simd.load(&half[1]);

            peaks = simd.max(peaks, simd.max(simd.abs(first), simd.abs(second)));
            if IS_WEIGHTS {
                // One instruction multiplies two weights by inputs of up to 255, adds the products,
                // and saturates at 2¹⁵. So the sum of each pair of weights must fit in a byte too.
                peaks = simd.max(peaks, simd.abs(simd.add(first, second)));
            }

            let squares = simd.add(simd.mul(first, first), simd.mul(second, second));
            largest_squares = larger(largest_squares, simd.sum_lanes(squares));
        }
    }

    let scale_for_bytes = larger(simd.max_lane(peaks) * 127_f32.recip(), MIN_SCALE);
    let scale_for_sums = largest_squares.sqrt() * MAX_HALF_BLOCK_NORM.recip();
    larger(scale_for_bytes, scale_for_sums)
}

/// Divides a block by `scale` and rounds it to bytes.
///
/// Weights are signed. Inputs have [`Simd::INT8_INPUT_OFFSET`] added to them.
#[inline(always)]
pub(crate) fn to_int8<S: Simd, const IS_WEIGHTS: bool>(
    simd: S,
    block: &Int8Block,
    scale: f32,
) -> Line {
    let inverse_scale = simd.splat(scale.recip());
    let rounder = simd.splat(if IS_WEIGHTS { ROUNDER } else { ROUNDER + S::INT8_INPUT_OFFSET });

    let mut words = simd.splat(0.0);
    for line in block.iter().rev() {
        let scaled = simd.mul(simd.load(line), inverse_scale);
        let rounded = simd.add(scaled, rounder);
        words = simd.push_bits(words, rounded, 8);
    }
    Line(simd.store(words))
}

/// Returns minus the sum of each half of a block of int8 weights, as two i16 in one word.
///
/// A product starts from these sums times the inputs' offset, which cancels that offset.
#[inline(always)]
pub(crate) fn negated_sums(weights: &Line) -> f32 {
    let mut first_half = 0_i32;
    let mut second_half = 0_i32;
    for word in weights.0 {
        // Each pair of shifts extracts one byte with its sign.
        let word = word.to_bits() as i32;
        first_half -= (word << 24 >> 24) + (word << 16 >> 24);
        second_half -= (word << 8 >> 24) + (word >> 24);
    }
    f32::from_bits((first_half & 0xffff | second_half << 16) as u32)
}

/// Returns the scale of a span of int16, given the sum of the squares of its values.
#[inline(always)]
pub(crate) fn int16_scale(sum_of_squares: f32) -> f32 {
    larger(MIN_SCALE, sum_of_squares.sqrt() * INT16_SPAN_NORM.recip())
}

/// Multiplies two lines by `inverse_scales`, and rounds them into the halves of each word.
#[inline(always)]
pub(crate) fn to_int16<S: Simd>(
    simd: S,
    low: &[f32; LANES],
    high: &[f32; LANES],
    inverse_scales: S::Vector,
) -> Line {
    let rounder = simd.splat(ROUNDER);
    let low = simd.add(simd.mul(simd.load(low), inverse_scales), rounder);
    let high = simd.add(simd.mul(simd.load(high), inverse_scales), rounder);
    Line(simd.store(simd.push_bits(high, low, 16)))
}
