//! Small operations on one f32, written so that the compiler can vectorise a loop over them.

/// The number `1.5 × 2²³`, at which neighbouring f32 values are exactly 1 apart.
///
/// Adding it to a small number rounds that number, and leaves the integer in the sum's low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// Returns the larger value in one instruction, where [`f32::max`] needs more to handle NaN.
#[inline(always)]
pub(crate) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Returns `2^k`, given `k + ROUNDER`, by moving the low bits that hold `k` into the exponent.
#[inline(always)]
pub(crate) fn power_of_two(exponent_plus_rounder: f32) -> f32 {
    let exponent_bits = exponent_plus_rounder.to_bits() << 23;
    f32::from_bits(exponent_bits.wrapping_add(1_f32.to_bits()))
}
