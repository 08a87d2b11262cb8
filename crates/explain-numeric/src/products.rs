//! Dot products between the rows of two matrices.

use std::borrow::Cow;

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::{parallel, top};

/// A thread scores this many queries at a time, so the whole table of products is never in memory.
const QUERIES_PER_BLOCK: usize = 192;

/// A linear layer: a fixed set of rows, laid out once for fast dot products with many queries.
pub struct Scorer(Linear);

impl Scorer {
    /// Makes a scorer from `rows`. `bias` has one value for each row, or is empty for no bias.
    pub fn new(rows: ArrayView2<f32>, bias: &[f32]) -> Self {
        let values = row_major(rows);
        Self(Linear::new(Isa::best(), Format::F32, Rows::dense(&values, rows.ncols()), bias))
    }

    /// Returns each query's dot product with every row, plus that row's bias. The first query's
    /// scores come first, then the second's, and so on.
    pub fn scores(&self, queries: ArrayView2<f32>) -> Vec<f32> {
        let values = row_major(queries);
        let mut operand = Operand::new(Isa::best());
        operand.fill(Format::F32, Rows::dense(&values, queries.ncols()), Prelude::None);

        let row_count = self.0.outputs();
        let mut scores = vec![0.0; queries.nrows() * row_count];
        self.0.apply(&operand, &mut scores, row_count, Write::Replace);
        scores
    }
}

/// Calls `read` in parallel with each query's index and its dot products with all of `rows`.
/// The results are returned in the order of the queries.
pub fn map_products<T: Send>(
    queries: ArrayView2<f32>,
    rows: ArrayView2<f32>,
    read: impl Fn(usize, &mut [f32]) -> T + Sync,
) -> Vec<T> {
    let scorer = Scorer::new(rows, &[]);

    let starts = (0..queries.nrows()).step_by(QUERIES_PER_BLOCK);
    let blocks = parallel::map(starts, |start| {
        let end = queries.nrows().min(start + QUERIES_PER_BLOCK);
        let mut scores = scorer.scores(queries.slice(s![start..end, ..]));

        let by_query = scores.chunks_mut(rows.nrows()).zip(start..);
        by_query.map(|(products, query)| read(query, products)).collect::<Vec<_>>()
    });
    blocks.into_iter().flatten().collect()
}

/// Returns the `count` rows that have the largest dot products with `query`, best first, each as
/// its index and its product.
pub fn best_matches(
    rows: ArrayView2<f32>,
    query: ArrayView1<f32>,
    count: usize,
) -> Vec<(usize, f32)> {
    let products = map_products(rows, query.insert_axis(Axis(0)), |_, products| products[0]);
    top(&products, count).into_iter().map(|row| (row, products[row])).collect()
}

/// Returns the dot product of each row of `a` with the same row of `b`.
pub fn row_products(a: &Array2<f32>, b: &Array2<f32>) -> Array1<f32> {
    (a * b).sum_axis(Axis(1))
}

/// Returns a matrix's values row by row, and copies them only if they are not stored that way.
fn row_major(rows: ArrayView2<'_, f32>) -> Cow<'_, [f32]> {
    rows.to_slice().map_or_else(|| rows.iter().copied().collect(), Cow::Borrowed)
}
