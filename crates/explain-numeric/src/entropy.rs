//! The terms of an entropy, for many probabilities at once.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

/// The number of bits of an `f32` that hold its mantissa.
const MANTISSA_BITS: u32 = 23;

/// Adds `weight * p * log2(p)` to each of the `sums`, for the probability `p` in the same place. A
/// probability of zero adds nothing.
pub fn add_entropy_terms(sums: &mut [f32], weight: f32, probabilities: &[f32]) {
    for (sum, &probability) in sums.iter_mut().zip(probabilities) {
        *sum += weight * probability * log2(probability);
    }
}

/// The binary logarithm of a positive number, and a finite value for zero. Unlike the standard
/// library's, it has no branch or call, so a loop over it is vectorised.
#[inline(always)]
fn log2(value: f32) -> f32 {
    // The value is split into a power of two and a factor that lies between √½ and √2.
    let above_lowest_factor = value.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits());
    let exponent = above_lowest_factor as i32 >> MANTISSA_BITS;
    let factor = f32::from_bits(value.to_bits().wrapping_sub((exponent as u32) << MANTISSA_BITS));

    // The factor's natural logarithm is 2 atanh(t), whose series needs only a few terms here.
    let t = (factor - 1.0) / (factor + 1.0);
    let square = t * t;
    let series = 1.0 + square * (1.0 / 3.0 + square * (1.0 / 5.0 + square * (1.0 / 7.0)));
    exponent as f32 + 2.0 * LOG2_E * t * series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_equal_those_of_the_standard_logarithm() {
        let mut probabilities = Vec::from_iter((0..4000).map(|step| 0.99_f32.powi(step)));
        probabilities.push(0.0);
        let mut sums = vec![0.0; probabilities.len()];
        add_entropy_terms(&mut sums, 0.5, &probabilities);

        assert_eq!(sums.pop(), Some(0.0));
        for (sum, probability) in sums.into_iter().zip(probabilities) {
            let probability = f64::from(probability);
            let expected = 0.5 * probability * probability.log2();
            assert!((f64::from(sum) - expected).abs() <= 1e-6 * expected.abs(), "{probability}");
        }
    }
}
