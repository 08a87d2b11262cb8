//! Small operations on rows of embeddings.

use std::borrow::Cow;

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis, Zip};

/// Summed in f64, since a million f32 terms would lose digits.
pub(super) fn mean(rows: ArrayView2<f32>) -> Array1<f32> {
    let mut sums = Array1::<f64>::zeros(rows.ncols());
    rows.outer_iter()
        .for_each(|row| sums.zip_mut_with(&row, |sum, &value| *sum += f64::from(value)));
    sums.mapv(|sum| (sum / rows.nrows().max(1) as f64) as f32)
}

/// Each row at unit norm. One with next to no direction becomes zero.
pub(crate) fn unit(mut rows: Array2<f32>) -> Array2<f32> {
    Zip::from(rows.rows_mut()).par_for_each(scale_to_unit);
    rows
}

fn scale_to_unit(mut row: ArrayViewMut1<f32>) {
    let norm = row.dot(&row).sqrt();
    row *= if norm > 1e-5 { norm.recip() } else { 0.0 };
}

/// Fixed rows, packed once for products with many blocks of others.
pub(super) struct Scorer(Linear);

impl Scorer {
    /// `bias` has a value per row, or is empty.
    pub(super) fn new(rows: ArrayView2<f32>, bias: &[f32]) -> Self {
        Self(Linear::new(Isa::best(), Format::F32, Rows::dense(&flat(rows), rows.ncols()), bias))
    }

    /// For each query in turn, its product with every row, plus the bias.
    pub(super) fn scores(&self, queries: ArrayView2<f32>) -> Vec<f32> {
        let (mut operand, mut scores) =
            (Operand::new(Isa::best()), vec![0.0; queries.nrows() * self.0.outputs()]);
        operand.fill(Format::F32, Rows::dense(&flat(queries), queries.ncols()), Prelude::None);
        self.0.apply(&operand, &mut scores, self.0.outputs(), Write::Replace);
        scores
    }
}

fn flat(rows: ArrayView2<'_, f32>) -> Cow<'_, [f32]> {
    rows.to_slice().map_or_else(|| rows.iter().copied().collect(), Cow::Borrowed)
}

pub(super) fn centred(rows: ArrayView2<f32>, mean: ArrayView1<f32>) -> Array2<f32> {
    let mut centred = Array2::zeros(rows.dim());
    Zip::from(centred.rows_mut()).and(rows.rows()).par_for_each(|mut to, from| {
        Zip::from(&mut to).and(from).and(mean).for_each(|to, from, mean| *to = from - mean);
        scale_to_unit(to);
    });
    centred
}

/// The product of each row of `a` with the same row of `b`.
pub(super) fn row_products(a: &Array2<f32>, b: &Array2<f32>) -> Array1<f32> {
    (a * b).sum_axis(Axis(1))
}

/// The places of the `count` largest scores, best first, and the earlier first among equals.
pub(super) fn top(scores: &[f32], count: usize) -> Vec<usize> {
    let mut best: Vec<(f32, usize)> = Vec::with_capacity(count + 1);
    let mut bar = f32::NEG_INFINITY;
    for (place, &score) in scores.iter().enumerate() {
        if score > bar {
            best.insert(best.partition_point(|&(kept, _)| kept >= score), (score, place));
            best.truncate(count);
            if best.len() == count {
                bar = best.last().map_or(f32::INFINITY, |&(lowest, _)| lowest);
            }
        }
    }
    best.into_iter().map(|(_, place)| place).collect()
}
