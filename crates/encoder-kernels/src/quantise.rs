//! Quantises a block of 64 f32 values to one line of int8.
//!
//! Word `j` of the line holds the values `j`, `j + 16`, `j + 32` and `j + 48`. The parameter
//! `IS_WEIGHTS` says whether the block is of a layer's weights or of its input.

use crate::isa::Simd;
use crate::layout::{LANES, Line};
use crate::scalar::{ROUNDER, larger};

/// The largest norm that half a block may have after scaling. Rounding adds at most `0.5 √32`.
///
/// Without VNNI, each half of a block is summed in 16 bits, at twice the rate of f32. By
/// Cauchy-Schwarz that sum is at most `(178 + 2.83)² < 2¹⁵`, so it cannot overflow on any input.
const MAX_HALF_BLOCK_NORM: f32 = 178.0;

/// The smallest scale, which keeps a block of zeros from causing a division by zero.
const MIN_SCALE: f32 = 1e-18;

/// Returns the smallest scale at which a block fits in bytes and no integer sum overflows.
#[inline(always)]
pub(crate) fn int8_scale<const IS_WEIGHTS: bool>(
    simd: impl Simd,
    values: &[[f32; LANES]; 4],
) -> f32 {
    let a = simd.load(&values[0]);
    let b = simd.load(&values[1]);
    let c = simd.load(&values[2]);
    let d = simd.load(&values[3]);

    let first_half_peaks = simd.max(simd.abs(a), simd.abs(b));
    let second_half_peaks = simd.max(simd.abs(c), simd.abs(d));
    let mut peaks = simd.max(first_half_peaks, second_half_peaks);
    if IS_WEIGHTS {
        // One instruction multiplies two weights by inputs of up to 255, adds the products, and
        // saturates at 2¹⁵. So the sum of each pair of weights must fit in a byte too.
        let pair_peaks = simd.max(simd.abs(simd.add(a, b)), simd.abs(simd.add(c, d)));
        peaks = simd.max(peaks, pair_peaks);
    }

    let first_half_squares = simd.sum_lanes(simd.add(simd.mul(a, a), simd.mul(b, b)));
    let second_half_squares = simd.sum_lanes(simd.add(simd.mul(c, c), simd.mul(d, d)));

    let scale_for_bytes = larger(simd.max_lane(peaks) * 127_f32.recip(), MIN_SCALE);
    let half_block_norm = larger(first_half_squares, second_half_squares).sqrt();
    let scale_for_sums = half_block_norm * MAX_HALF_BLOCK_NORM.recip();
    larger(scale_for_bytes, scale_for_sums)
}

/// Divides a block by `scale` and rounds it to bytes.
///
/// The CPU multiplies signed bytes by unsigned ones, so weights are signed and inputs have 128
/// added to them.
#[inline(always)]
pub(crate) fn to_int8<const IS_WEIGHTS: bool>(
    simd: impl Simd,
    values: &[[f32; LANES]; 4],
    scale: f32,
) -> Line {
    let inverse_scale = simd.splat(scale.recip());
    let rounder = simd.splat(if IS_WEIGHTS { ROUNDER } else { ROUNDER + 128.0 });

    let mut words = simd.splat(0.0);
    for line in values.iter().rev() {
        let scaled = simd.mul(simd.load(line), inverse_scale);
        let rounded = simd.add(scaled, rounder);
        words = simd.push_byte(words, rounded);
    }
    Line(simd.store(words))
}

/// Returns minus the sum of each half of a block of int8 weights, as two i16 in one word.
///
/// A product starts from 128 times these sums, which cancels the 128 that was added to each input.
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
