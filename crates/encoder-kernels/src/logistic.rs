//! The inner loops of a multinomial logistic regression.
//!
//! A row has one value per class, and is padded to a whole number of [`Line`]s. Every instruction
//! set gives the same results, bit for bit.

use std::f32::consts::{LN_2, LOG2_E};

use crate::Isa;
use crate::layout::LANES;
use crate::scalar::{ROUNDER, larger, power_of_two};

/// Sixteen neighbouring values of a row.
pub type Line = [f32; LANES];

/// A class whose logit is this far below the largest gets a probability of exactly zero. That keeps
/// subnormal numbers, which are slow, out of the gradient.
const MIN_RELATIVE_LOGIT: f32 = -30.0;

/// A logit so low that its class adds nothing to the softmax's total.
const MASKED_LOGIT: f32 = -1e30;

/// Adds `factor` times `lines` to `sums`, up to the end of the shorter one.
pub fn add(isa: Isa, sums: &mut [Line], factor: f32, lines: &[Line]) {
    isa.vectorise(
        #[inline(always)]
        || {
            for (sum, line) in sums.iter_mut().zip(lines) {
                add_scaled_line(sum, factor, *line);
            }
        },
    );
}

/// Returns the dot product of `a` and `b`, up to the end of the shorter one.
pub fn dot(isa: Isa, a: &[Line], b: &[Line]) -> f64 {
    let mut sums = [0.0; LANES];
    isa.vectorise(
        #[inline(always)]
        || sums = dot_by_lane(a, b),
    );
    sums.into_iter().map(f64::from).sum()
}

/// Adds a weighted sum of some rows of `matrix` to `sums`, as a sparse input's logits need.
///
/// Each item of `rows` is the index of the line at which a row starts, and that row's factor. The
/// rows are read side by side, so that their waits for memory overlap.
pub fn gather(isa: Isa, sums: &mut [Line], rows: &[(usize, f32)], matrix: &[Line]) {
    isa.vectorise(
        #[inline(always)]
        || {
            for (offset, line) in sums.iter_mut().enumerate() {
                let mut sum = *line;
                for &(row_start, factor) in rows {
                    add_scaled_line(&mut sum, factor, matrix[row_start + offset]);
                }
                *line = sum;
            }
        },
    );
}

/// Adds a multiple of `lines` to some rows of `matrix`, as a sparse input's gradient needs.
///
/// `rows` has the same meaning as in [`gather`], of which this is the transpose.
pub fn scatter(isa: Isa, lines: &[Line], rows: &[(usize, f32)], matrix: &mut [Line]) {
    isa.vectorise(
        #[inline(always)]
        || {
            for (offset, &line) in lines.iter().enumerate() {
                for &(row_start, factor) in rows {
                    add_scaled_line(&mut matrix[row_start + offset], factor, line);
                }
            }
        },
    );
}

/// Returns the softmax cross-entropy of `logits` for the true class `label`, and overwrites the
/// logits with the gradient of that loss.
pub fn cross_entropy(isa: Isa, logits: &mut [Line], label: usize) -> f64 {
    let mut loss = 0.0;
    isa.vectorise(
        #[inline(always)]
        || loss = loss_and_gradient(logits, label),
    );
    loss
}

/// Ends a loop's work on one line. Without this barrier the compiler vectorises across lines, with
/// slow gather instructions, instead of within each line.
#[inline(always)]
fn end_of_line() {
    std::hint::black_box(());
}

#[inline(always)]
fn add_scaled_line(sum: &mut Line, factor: f32, line: Line) {
    *sum = zip_lanes(
        *sum,
        line,
        #[inline(always)]
        |sum, value| sum + factor * value,
    );
    end_of_line();
}

/// Returns the line whose every lane is `combine` of that lane of `a` and of `b`.
#[inline(always)]
fn zip_lanes(mut a: Line, b: Line, combine: impl Fn(f32, f32) -> f32) -> Line {
    for lane in 0..LANES {
        a[lane] = combine(a[lane], b[lane]);
    }
    a
}

/// Returns each lane's part of the dot product of `a` and `b`.
#[inline(always)]
fn dot_by_lane(a: &[Line], b: &[Line]) -> Line {
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        let products = zip_lanes(
            *a,
            *b,
            #[inline(always)]
            |a, b| a * b,
        );
        add_scaled_line(&mut sums, 1.0, products);
    }
    sums
}

/// Does the work of [`cross_entropy`], inlined into the code of each instruction set.
#[inline(always)]
fn loss_and_gradient(logits: &mut [Line], label: usize) -> f64 {
    let max_logit = max_value(logits);

    // The true class is left out of the f32 sum, where its term would swamp a small loss.
    let label_logit = std::mem::replace(&mut logits.as_flattened_mut()[label], MASKED_LOGIT);
    let label_logit = label_logit - max_logit;
    let total_of_others = exponentiate_and_sum(logits, max_logit);
    let total = f64::from(total_of_others) + f64::from(exp(label_logit));

    // The gradient is each class's probability, less 1 for the true class.
    let gradient = logits.as_flattened_mut();
    let inverse_total = total.recip() as f32;
    for value in gradient.iter_mut() {
        *value *= inverse_total;
    }
    gradient[label] = -total_of_others * inverse_total;

    total.ln() - f64::from(label_logit)
}

#[inline(always)]
fn max_value(lines: &[Line]) -> f32 {
    let mut peaks = [f32::MIN; LANES];
    for line in lines {
        peaks = zip_lanes(peaks, *line, larger);
        end_of_line();
    }
    peaks.into_iter().fold(f32::MIN, larger)
}

/// Replaces each logit by `exp(logit - max_logit)`, and returns the sum of the results.
#[inline(always)]
fn exponentiate_and_sum(logits: &mut [Line], max_logit: f32) -> f32 {
    let mut sums = [0.0; LANES];
    for line in logits {
        *line = zip_lanes(
            *line,
            [max_logit; LANES],
            #[inline(always)]
            |logit, max_logit| exp(logit - max_logit),
        );
        sums = zip_lanes(
            sums,
            *line,
            #[inline(always)]
            |sum, value| sum + value,
        );
        end_of_line();
    }
    sums.iter().sum()
}

/// Computes `e^x` for `x ≤ 0` as `2^k e^r`, where `k` is an integer and `e^r` is a Taylor series.
///
/// Unlike the encoder's exponential it uses no fused multiply-add, so all CPUs give the same bits.
#[inline(always)]
fn exp(x: f32) -> f32 {
    let clamped = larger(MIN_RELATIVE_LOGIT, x);
    let k_plus_rounder = clamped * LOG2_E + ROUNDER;
    let remainder = clamped - (k_plus_rounder - ROUNDER) * LN_2;

    let mut series = 1.0 / 720.0;
    for factorial in [120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = series * remainder + 1.0 / factorial;
    }

    let power = power_of_two(k_plus_rounder);
    if x < MIN_RELATIVE_LOGIT { 0.0 } else { series * power }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A row of the test's matrix takes two lines.
    const CLASSES: usize = 2 * LANES;
    const LABEL: usize = 21;
    /// The input is 2 for the matrix's third row, and -0.5 for its first.
    const SPARSE_INPUT: [(usize, f32); 2] = [(4, 2.0), (0, -0.5)];

    #[derive(PartialEq)]
    struct Outcome {
        loss: f64,
        gradient: [Line; 6],
        dot_product: f64,
    }

    fn matrix_value(index: usize) -> f32 {
        (index as f32 * 0.37).sin()
    }

    /// Calls every kernel once, much as one step of training does.
    fn run_kernels(isa: Isa) -> Outcome {
        let values: Vec<f32> = (0..3 * CLASSES).map(matrix_value).collect();
        let matrix = values.as_chunks().0;

        let mut errors = [[0.0; LANES]; 2];
        gather(isa, &mut errors, &SPARSE_INPUT, matrix);
        let loss = cross_entropy(isa, &mut errors, LABEL);

        let mut gradient = [[0.0; LANES]; 6];
        scatter(isa, &errors, &SPARSE_INPUT, &mut gradient);
        add(isa, &mut gradient[2..], 3.0, &errors);

        Outcome { loss, gradient, dot_product: dot(isa, &errors, matrix) }
    }

    #[test]
    fn exponential_equals_the_standard_one_to_f32s_rounding() {
        for step in 0..2000 {
            let x = step as f32 * -0.0149;
            let ratio = f64::from(exp(x)) / f64::from(x).exp();
            assert!((ratio - 1.0).abs() < 2e-6, "{x}");
        }
    }

    #[test]
    fn every_instruction_set_gives_the_same_bits() {
        let expected = run_kernels(Isa::best());
        for isa in Isa::available() {
            assert!(run_kernels(isa) == expected, "{isa:?}");
        }
    }

    #[test]
    fn kernels_follow_plain_f64_arithmetic() {
        let logit = |class| f64::from(2.0 * matrix_value(64 + class) - 0.5 * matrix_value(class));
        let total: f64 = (0..CLASSES).map(|class| logit(class).exp()).sum();
        let error = |class| logit(class).exp() / total - f64::from(class == LABEL);

        let outcome = run_kernels(Isa::best());

        let expected_loss = total.ln() - logit(LABEL);
        assert!((outcome.loss - expected_loss).abs() < 1e-5);

        let row_factors = [-0.5, 3.0, 2.0];
        for (index, &actual) in outcome.gradient.as_flattened().iter().enumerate() {
            let expected = row_factors[index / CLASSES] * error(index % CLASSES);
            assert!((f64::from(actual) - expected).abs() < 1e-5);
        }

        let products = (0..CLASSES).map(|class| error(class) * f64::from(matrix_value(class)));
        assert!((outcome.dot_product - products.sum::<f64>()).abs() < 1e-5);
    }
}
