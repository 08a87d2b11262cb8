//! The inner loops of a logistic regression. A row has a value per class, filled up to whole lines.
//! Results are the same to the bit on every instruction set.

use crate::Isa;
use crate::layout::LANES;
use crate::rowwise::{ROUNDER, larger};

/// Sixteen neighbouring values of a row.
pub type Line = [f32; LANES];

/// A share of the largest class's odds that is under `e^FLOOR` counts as zero, so none goes subnormal.
const FLOOR: f32 = -30.0;

/// Adds `factor` times `lines` to `sums`, as far as both reach.
pub fn add(isa: Isa, sums: &mut [Line], factor: f32, lines: &[Line]) {
    isa.vectorise(
        #[inline(always)]
        || {
            for (sum, line) in sums.iter_mut().zip(lines) {
                add_line(sum, factor, *line);
            }
        },
    );
}

/// The sum of the products, as far as both reach.
pub fn dot(isa: Isa, a: &[Line], b: &[Line]) -> f64 {
    let mut sums = [0.0; LANES];
    isa.vectorise(
        #[inline(always)]
        || {
            let mut partial = [0.0; LANES];
            for (a, b) in a.iter().zip(b) {
                add_line(
                    &mut partial,
                    1.0,
                    zip(
                        *a,
                        *b,
                        #[inline(always)]
                        |a, b| a * b,
                    ),
                );
            }
            sums = partial;
        },
    );
    sums.into_iter().map(f64::from).sum()
}

/// Adds rows of `matrix` to `sums`. Each of `rows` is the line that one starts at, and its factor.
/// They are read side by side, so that their waits for the memory overlap.
pub fn gather(isa: Isa, sums: &mut [Line], rows: &[(usize, f32)], matrix: &[Line]) {
    isa.vectorise(
        #[inline(always)]
        || {
            for (offset, line) in sums.iter_mut().enumerate() {
                let mut sum = *line;
                for &(row, factor) in rows {
                    add_line(&mut sum, factor, matrix[row + offset]);
                }
                *line = sum;
            }
        },
    );
}

/// The reverse of [`gather`]: adds `lines` to those rows of `matrix`.
pub fn scatter(isa: Isa, lines: &[Line], rows: &[(usize, f32)], matrix: &mut [Line]) {
    isa.vectorise(
        #[inline(always)]
        || {
            for (offset, &line) in lines.iter().enumerate() {
                for &(row, factor) in rows {
                    add_line(&mut matrix[row + offset], factor, line);
                }
            }
        },
    );
}

/// Returns the loss of these logits, and turns them into its gradient.
pub fn cross_entropy(isa: Isa, logits: &mut [Line], label: usize) -> f64 {
    let mut loss = 0.0;
    isa.vectorise(
        #[inline(always)]
        || loss = loss_to_errors(logits, label),
    );
    loss
}

#[inline(always)]
fn add_line(sum: &mut Line, factor: f32, line: Line) {
    *sum = zip(
        *sum,
        line,
        #[inline(always)]
        |sum, value| sum + factor * value,
    );
    // Without this the compiler vectorises across lines, with slow gathers.
    std::hint::black_box(());
}

#[inline(always)]
fn zip(mut a: Line, b: Line, combine: impl Fn(f32, f32) -> f32) -> Line {
    for lane in 0..LANES {
        a[lane] = combine(a[lane], b[lane]);
    }
    a
}

#[inline(always)]
fn loss_to_errors(lines: &mut [Line], label: usize) -> f64 {
    let (mut peaks, mut sums) = ([f32::MIN; LANES], [0.0; LANES]);
    for line in &*lines {
        peaks = zip(peaks, *line, larger);
        std::hint::black_box(());
    }
    let peak = peaks.into_iter().fold(f32::MIN, larger);
    // The label's own odds are summed apart, or a small loss would be lost beside them.
    let of_label = std::mem::replace(&mut lines.as_flattened_mut()[label], -1e30) - peak;
    for line in &mut *lines {
        *line = zip(
            *line,
            [peak; LANES],
            #[inline(always)]
            |logit, peak| exp(logit - peak),
        );
        sums = zip(
            sums,
            *line,
            #[inline(always)]
            |sum, value| sum + value,
        );
        std::hint::black_box(());
    }
    let others: f32 = sums.iter().sum();
    let total = f64::from(others) + f64::from(exp(of_label));
    let inverse = total.recip() as f32;
    for share in lines.as_flattened_mut() {
        *share *= inverse;
    }
    lines.as_flattened_mut()[label] = -others * inverse;
    total.ln() - f64::from(of_label)
}

/// For `x ≤ 0`: `2^k` times a series in the remainder. It fuses nothing, so all CPUs give the same bits.
#[inline(always)]
fn exp(x: f32) -> f32 {
    let above = larger(FLOOR, x);
    let shifted = above * std::f32::consts::LOG2_E + ROUNDER;
    let rest = above - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let mut series = 1.0 / 720.0;
    for factorial in [120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = series * rest + 1.0 / factorial;
    }
    let power = f32::from_bits((shifted.to_bits() << 23).wrapping_add(1_f32.to_bits()));
    if x < FLOOR { 0.0 } else { series * power }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exponential_equals_the_standard_one_to_f32s_rounding() {
        for x in (0..2000).map(|step| step as f32 * -0.0149) {
            assert!((f64::from(super::exp(x)) / f64::from(x).exp() - 1.0).abs() < 2e-6, "{x}");
        }
    }

    #[test]
    fn every_instruction_set_gives_the_same_bits_and_follows_plain_f64() {
        use super::*;
        let value = |at: usize| (at as f32 * 0.37).sin();
        let matrix: Vec<Line> =
            (0..6).map(|line| std::array::from_fn(|lane| value(LANES * line + lane))).collect();
        let (rows, label) = ([(4, 2.0), (0, -0.5)], 21);
        let logit = |class| f64::from(2.0 * value(64 + class) - 0.5 * value(class));
        let total: f64 = (0..32).map(|class| logit(class).exp()).sum();
        let error = |class| logit(class).exp() / total - f64::from(class == label);
        let results = Isa::available().into_iter().map(|isa| {
            let (mut errors, mut gradient) = ([[0.0; LANES]; 2], [[0.0; LANES]; 6]);
            gather(isa, &mut errors, &rows, &matrix);
            let loss = cross_entropy(isa, &mut errors, label);
            scatter(isa, &errors, &rows, &mut gradient);
            add(isa, &mut gradient[2..], 3.0, &errors);
            (loss, gradient, dot(isa, &errors, &matrix))
        });
        let results = Vec::from_iter(results);
        assert!(results.iter().all(|result| *result == results[0]));
        let (loss, gradient, product) = results[0];
        assert!((loss - (total.ln() - logit(label))).abs() < 1e-5);
        for (at, &ours) in gradient.as_flattened().iter().enumerate() {
            assert!((f64::from(ours) - [-0.5, 3.0, 2.0][at / 32] * error(at % 32)).abs() < 1e-5);
        }
        let plain: f64 = (0..32).map(|class| error(class) * f64::from(value(class))).sum();
        assert!((product - plain).abs() < 1e-5);
    }
}
