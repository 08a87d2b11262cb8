//! The activation functions, as branch-free loops that the compiler vectorises.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::isa::Simd;
use crate::scalar::{ROUNDER, larger, power_of_two};

/// The argument of [`exp`] is clamped to this size, so that products of its results do not become
/// subnormal numbers, which are slow.
const MAX_EXPONENT: f32 = 60.0;

/// The non-linearity between the two layers of an MLP.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// The exact GELU, `x Φ(x)`, where `Φ` is the standard normal distribution function.
    Gelu,
    /// The tanh approximation of GELU.
    TanhGelu,
    /// The sigmoid approximation of GELU, `x sigmoid(1.702 x)`.
    QuickGelu,
}

impl Activation {
    /// Writes the activation of each value of `input` to `output`.
    #[inline(always)]
    pub(crate) fn apply(self, simd: impl Simd, input: &[f32], output: &mut [f32]) {
        // Each arm has its own loop, so that no loop holds a branch.
        match self {
            Self::Gelu => {
                for (result, &x) in output.iter_mut().zip(input) {
                    *result = gelu(simd, x);
                }
            }
            Self::TanhGelu => {
                for (result, &x) in output.iter_mut().zip(input) {
                    *result = tanh_gelu(simd, x);
                }
            }
            Self::QuickGelu => {
                for (result, &x) in output.iter_mut().zip(input) {
                    *result = quick_gelu(simd, x);
                }
            }
        }
    }
}

/// Computes `e^x` as `2^k e^r`, where `k` is an integer and `e^r` comes from its Taylor series.
#[inline(always)]
pub(crate) fn exp(simd: impl Simd, x: f32) -> f32 {
    let x = x.clamp(-MAX_EXPONENT, MAX_EXPONENT);
    let k_plus_rounder = simd.mul_add(x, LOG2_E, ROUNDER);
    let remainder = simd.mul_add(k_plus_rounder - ROUNDER, -LN_2, x);

    let mut series = 1.0 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = simd.mul_add(series, remainder, coefficient);
    }
    series * power_of_two(k_plus_rounder)
}

/// Computes GELU as `max(x, 0) - |x| erfc(|x| / √2) / 2`.
///
/// The approximation of erfc is formula 7.1.26 of Abramowitz and Stegun.
#[inline(always)]
fn gelu(simd: impl Simd, x: f32) -> f32 {
    let z = x.abs() * FRAC_1_SQRT_2;
    let t = simd.mul_add(z, 0.327_591_1, 1.0).recip();

    let mut series = 1.061_405_4;
    for coefficient in [-1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6, 0.0] {
        series = simd.mul_add(series, t, coefficient);
    }
    larger(x, 0.0) - 0.5 * x.abs() * series * exp(simd, -z * z)
}

/// Computes `x (1 + tanh u) / 2` as `x / (1 + e^(-2u))`, where `u = √(2/π) (x + 0.044715 x³)`.
#[inline(always)]
fn tanh_gelu(simd: impl Simd, x: f32) -> f32 {
    let minus_two_u = x * simd.mul_add(x * x, -0.071_354_814, -1.595_769);
    x / (1.0 + exp(simd, minus_two_u))
}

#[inline(always)]
fn quick_gelu(simd: impl Simd, x: f32) -> f32 {
    x / (1.0 + exp(simd, -1.702 * x))
}
