//! From a block of f32 values to a line of words. Word `j` takes values `j`, `j + 16`, and so on.

use crate::isa::Simd;
use crate::layout::{LANES, Line};
use crate::rowwise::{ROUNDER, larger};

/// The largest norm of half a block before rounding, which adds at most `0.5 √32`.
///
/// Without VNNI, each half of a block is summed in 16 bits, at twice the rate of f32. By
/// Cauchy-Schwarz that sum is at most `(178 + 2.83)² < 2¹⁵`, so it cannot overflow on any input.
const HALF_NORM: f32 = 178.0;

/// The scale at which a block fits in bytes.
#[inline(always)]
pub(crate) fn int8_scale<const WEIGHTS: bool>(simd: impl Simd, values: &[[f32; LANES]; 4]) -> f32 {
    let (a, b, c, d) = (
        simd.load(&values[0]),
        simd.load(&values[1]),
        simd.load(&values[2]),
        simd.load(&values[3]),
    );
    let mut peaks =
        simd.max(simd.max(simd.abs(a), simd.abs(b)), simd.max(simd.abs(c), simd.abs(d)));
    if WEIGHTS {
        // A pair of weights meets inputs of up to 255 in an instruction that saturates at 2¹⁵.
        peaks = simd.max(peaks, simd.max(simd.abs(simd.add(a, b)), simd.abs(simd.add(c, d))));
    }
    let first = simd.total(simd.add(simd.mul(a, a), simd.mul(b, b)));
    let second = simd.total(simd.add(simd.mul(c, c), simd.mul(d, d)));
    larger(
        larger(simd.peak(peaks) * 127_f32.recip(), 1e-18),
        larger(first, second).sqrt() * HALF_NORM.recip(),
    )
}

/// The block as bytes. Weights are signed, and inputs are offset by 128.
#[inline(always)]
pub(crate) fn int8<const WEIGHTS: bool>(
    simd: impl Simd,
    values: &[[f32; LANES]; 4],
    scale: f32,
) -> Line {
    let inverse = simd.splat(scale.recip());
    let rounder = simd.splat(if WEIGHTS { ROUNDER } else { ROUNDER + 128.0 });
    let mut words = simd.splat(0.0);
    for line in values.iter().rev() {
        words = simd.push_byte(words, simd.add(simd.mul(simd.load(line), inverse), rounder));
    }
    Line(simd.store(words))
}

/// Minus the sum of each half of a block of weights, as two i16. They cancel the inputs' offset.
#[inline(always)]
pub(crate) fn negated_sums(weights: &Line) -> f32 {
    let (mut first, mut second) = (0_i32, 0_i32);
    for word in weights.0 {
        let word = word.to_bits() as i32;
        first -= (word << 24 >> 24) + (word << 16 >> 24);
        second -= (word << 8 >> 24) + (word >> 24);
    }
    f32::from_bits((first & 0xffff | second << 16) as u32)
}
