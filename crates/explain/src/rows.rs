//! Small operations on rows of embeddings.

use std::borrow::Cow;

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis, Zip, s};
use rayon::prelude::*;

/// Summed in f64, since a million f32 terms would lose digits.
pub(crate) fn mean(rows: ArrayView2<f32>) -> Array1<f32> {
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

/// Brings a given row to unit norm, unless it is there to within rounding or is zero. Returns the
/// norm that it had, if that is finite.
pub(crate) fn normalise(mut row: ArrayViewMut1<f32>) -> Option<f32> {
    let norm = row.dot(&row).sqrt();
    if norm.is_normal() && (norm - 1.0).abs() > 1e-6 {
        row /= norm;
    }
    norm.is_finite().then_some(norm)
}

fn scale_to_unit(mut row: ArrayViewMut1<f32>) {
    let norm = row.dot(&row).sqrt();
    row *= if norm > 1e-5 { norm.recip() } else { 0.0 };
}

/// Fixed rows, packed once for products with many blocks of others.
pub(crate) struct Scorer(Linear);

impl Scorer {
    /// `bias` has a value per row, or is empty.
    pub(crate) fn new(rows: ArrayView2<f32>, bias: &[f32]) -> Self {
        Self(Linear::new(Isa::best(), Format::F32, Rows::dense(&flat(rows), rows.ncols()), bias))
    }

    /// For each query in turn, its product with every row, plus the bias.
    pub(crate) fn scores(&self, queries: ArrayView2<f32>) -> Vec<f32> {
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

pub(crate) fn centred(rows: ArrayView2<f32>, mean: ArrayView1<f32>) -> Array2<f32> {
    let mut centred = Array2::zeros(rows.dim());
    Zip::from(centred.rows_mut()).and(rows.rows()).par_for_each(|mut to, from| {
        Zip::from(&mut to).and(from).and(mean).for_each(|to, from, mean| *to = from - mean);
        scale_to_unit(to);
    });
    centred
}

/// The product of each row of `a` with the same row of `b`.
pub(crate) fn row_products(a: &Array2<f32>, b: &Array2<f32>) -> Array1<f32> {
    (a * b).sum_axis(Axis(1))
}

/// The places of the `count` largest scores, best first, and the earlier first among equals.
pub(crate) fn top(scores: &[f32], count: usize) -> Vec<usize> {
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

/// The `kept` rows, which must ascend. They are moved in place, since a copy could take gigabytes.
pub(crate) fn keep(mut rows: Array2<f32>, kept: &[usize]) -> Array2<f32> {
    for (to, &from) in kept.iter().enumerate().filter(|(to, from)| to != *from) {
        let (mut to, from) = rows.multi_slice_mut((s![to, ..], s![from, ..]));
        to.assign(&from);
    }
    rows.slice_move(s![..kept.len(), ..])
}

/// `read` of each query's index and its products with all of `rows`, in parallel.
pub(crate) fn map_products<T: Send>(
    queries: ArrayView2<f32>,
    rows: ArrayView2<f32>,
    read: impl Fn(usize, &mut [f32]) -> T + Sync,
) -> Vec<T> {
    const BLOCK: usize = 192;
    let scorer = Scorer::new(rows, &[]);
    let block = |start: usize| {
        let mut scores =
            scorer.scores(queries.slice(s![start..queries.nrows().min(start + BLOCK), ..]));
        let queries = scores.chunks_mut(rows.nrows()).zip(start..);
        queries.map(|(products, query)| read(query, products)).collect::<Vec<_>>()
    };
    (0..queries.nrows()).into_par_iter().step_by(BLOCK).flat_map_iter(block).collect()
}
