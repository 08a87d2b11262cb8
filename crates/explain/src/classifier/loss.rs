//! The cross-entropy of sparse codes and its gradient, where a fit spends nearly all its time.

use encoder_kernels::Isa;
use ndarray::{Array2, ArrayView1, ArrayView2, s};

use crate::coding::Code;

const LANES: usize = 8;
type Line = [f64; LANES];

/// A row per concept and a last one for the bias, each filled up to whole vectors with classes that never win.
pub(super) struct Table {
    rows: Array2<f64>,
    classes: usize,
}

impl Table {
    pub(super) fn new(weights: ArrayView2<f64>, bias: ArrayView1<f64>) -> Self {
        let (atoms, classes) = weights.dim();
        let mut rows = Array2::zeros((atoms + 1, classes.next_multiple_of(LANES)));
        rows.slice_mut(s![..atoms, ..classes]).assign(&weights);
        rows.row_mut(atoms).fill(f64::MIN);
        rows.slice_mut(s![atoms, ..classes]).assign(&bias);
        Self { rows, classes }
    }

    /// The summed loss of the codes times `scale`, and its gradient in this table's rows.
    pub(super) fn loss(&self, examples: &[(&Code, usize)], scale: f64) -> (f64, Array2<f64>) {
        let (bias_row, width) = (self.rows.nrows() - 1, self.rows.ncols() / LANES);
        let (mut total, mut gradient) = (0.0, Array2::zeros(self.rows.dim()));
        let weights: &[Line] = self.rows.as_slice().unwrap_or_default().as_chunks().0;
        let slopes: &mut [Line] = gradient.as_slice_mut().unwrap_or_default().as_chunks_mut().0;
        let mut errors = vec![[0.0; LANES]; width];
        Isa::best().vectorise(
            #[inline(always)]
            || {
                for &(code, label) in examples {
                    errors.copy_from_slice(&weights[bias_row * width..]);
                    for entry in &code.entries {
                        add(
                            &mut errors,
                            f64::from(entry.coefficient) * scale,
                            &weights[entry.atom * width..],
                        );
                    }
                    total -= errors.as_flattened()[label];
                    total += softmax(&mut errors);
                    errors.as_flattened_mut()[label] -= 1.0;
                    for entry in &code.entries {
                        add(
                            &mut slopes[entry.atom * width..],
                            f64::from(entry.coefficient) * scale,
                            &errors,
                        );
                    }
                    add(&mut slopes[bias_row * width..], 1.0, &errors);
                }
            },
        );
        (total, gradient.slice_move(s![.., ..self.classes]))
    }
}

#[inline(always)]
fn add(sums: &mut [Line], factor: f64, lines: &[Line]) {
    for (sum, line) in sums.iter_mut().zip(lines) {
        *sum = zip(
            *sum,
            *line,
            #[inline(always)]
            |sum, value| sum + factor * value,
        );
        // Without this the compiler vectorises across lines, with slow gathers.
        std::hint::black_box(());
    }
}

#[inline(always)]
fn zip(mut a: Line, b: Line, combine: impl Fn(f64, f64) -> f64) -> Line {
    for lane in 0..LANES {
        a[lane] = combine(a[lane], b[lane]);
    }
    a
}

/// Turns logits into probabilities, and returns the log of the sum of their exponentials.
#[inline(always)]
fn softmax(lines: &mut [Line]) -> f64 {
    let (mut peaks, mut sums) = ([f64::MIN; LANES], [0.0; LANES]);
    for line in &*lines {
        peaks = zip(peaks, *line, larger);
    }
    let peak = peaks.into_iter().fold(f64::MIN, larger);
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
    }
    let total: f64 = sums.iter().sum();
    let inverse = total.recip();
    for share in lines.as_flattened_mut() {
        *share *= inverse;
    }
    peak + total.ln()
}

#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// For `x ≤ 0`: `2^k` times a series in the remainder. The floor keeps products from going subnormal.
#[inline(always)]
fn exp(x: f64) -> f64 {
    /// Added to a small number, leaves its nearest integer in the low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    const FACTORIALS: [f64; 11] =
        [3628800., 362880., 40320., 5040., 720., 120., 24., 6., 2., 1., 1.];
    let x = larger(-200.0, x);
    let shifted = x * std::f64::consts::LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * std::f64::consts::LN_2;
    let mut series = 0.0;
    for factorial in FACTORIALS {
        series = series * rest + 1.0 / factorial;
    }
    series * f64::from_bits((shifted.to_bits() << 52).wrapping_add(1_f64.to_bits()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn exponential_equals_the_standard_one() {
        for x in (0..2000).map(|step| f64::from(step) * -0.0973) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-12, "{x}");
        }
    }
}
