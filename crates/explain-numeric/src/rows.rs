//! Small operations on rows of embeddings.

use std::borrow::Cow;

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis, s};

use super::parallel;

/// A difference of unit rows that is this short is only rounding.
const ROUNDING: f32 = 1e-5;

/// Summed in f64, since a million f32 terms would lose digits.
pub fn mean_row(rows: ArrayView2<f32>) -> Array1<f32> {
    let mut sums = Array1::<f64>::zeros(rows.ncols());
    rows.outer_iter()
        .for_each(|row| sums.zip_mut_with(&row, |sum, &value| *sum += f64::from(value)));
    sums.mapv(|sum| (sum / rows.nrows().max(1) as f64) as f32)
}

/// Each row at unit norm. One with next to no direction becomes zero.
pub fn unit(mut rows: Array2<f32>) -> Array2<f32> {
    parallel::map(rows.outer_iter_mut(), |row| normalise(row, ROUNDING));
    rows
}

/// Brings a user's row to unit norm, unless it is there to within rounding, as an encoder's is.
/// Returns the norm that it had, if that is finite.
pub fn accept_row(row: ArrayViewMut1<f32>) -> Option<f32> {
    let norm = norm(row.view());
    if norm.is_normal() && (norm - 1.0).abs() > 1e-6 {
        normalise(row, 0.0);
    }
    norm.is_finite().then_some(norm)
}

/// A row that is no longer than `floor` becomes zero.
fn normalise(mut row: ArrayViewMut1<f32>, floor: f32) {
    let norm = norm(row.view());
    let factor = if norm > floor { norm.recip() } else { 0.0 };
    row.map_inplace(|value| *value *= factor);
}

fn norm(row: ArrayView1<f32>) -> f32 {
    row.as_slice().map_or_else(|| row.dot(&row), square).sqrt()
}

/// ndarray's own product is not vectorised in the dev profile.
fn square(values: &[f32]) -> f32 {
    let (mut sums, (chunks, rest)) = ([0.0; 8], values.as_chunks::<8>());
    for chunk in chunks {
        sums = std::array::from_fn(|lane| sums[lane] + chunk[lane] * chunk[lane]);
    }
    let whole: f32 = (0..4).map(|lane| sums[lane] + sums[lane + 4]).sum();
    rest.iter().fold(whole, |sum, value| sum + value * value)
}

/// Equal pixels give equal embeddings, whatever their file's name or format.
pub fn fingerprint(embedding: ArrayView1<f32>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(
        embedding.as_standard_layout().as_slice().unwrap_or_default(),
    ))
}

/// Fixed rows, packed once for products with many blocks of others.
pub struct Scorer(Linear);

impl Scorer {
    /// `bias` has a value per row, or is empty.
    pub fn new(rows: ArrayView2<f32>, bias: &[f32]) -> Self {
        Self(Linear::new(Isa::best(), Format::F32, Rows::dense(&flat(rows), rows.ncols()), bias))
    }

    /// For each query in turn, its product with every row, plus the bias.
    pub fn scores(&self, queries: ArrayView2<f32>) -> Vec<f32> {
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

pub fn centred(rows: ArrayView2<f32>, mean: ArrayView1<f32>) -> Array2<f32> {
    let mut centred = rows.as_standard_layout().into_owned();
    for mut row in centred.rows_mut() {
        row.zip_mut_with(&mean, |value, mean| *value -= mean);
        normalise(row, ROUNDING);
    }
    centred
}

/// Without their parts along orthonormal `directions`. Row by row, so that a result does not depend on its batch.
pub fn project_out(mut rows: Array2<f32>, directions: ArrayView2<f32>) -> Array2<f32> {
    for mut row in rows.outer_iter_mut() {
        directions
            .outer_iter()
            .for_each(|direction| row.scaled_add(-row.dot(&direction), &direction));
    }
    rows
}

/// The product of each row of `a` with the same row of `b`.
pub fn row_products(a: &Array2<f32>, b: &Array2<f32>) -> Array1<f32> {
    (a * b).sum_axis(Axis(1))
}

/// The indices of the `count` largest scores, best first, and the earlier first among equals.
pub fn top(scores: &[f32], count: usize) -> Vec<usize> {
    let room = (2 * count).max(128);
    let (mut best, mut bar) = (Vec::with_capacity(room), f32::NEG_INFINITY);
    let index_of = |rank: u64| rank as u32 as usize;
    for (index, &score) in scores.iter().enumerate() {
        if score > bar {
            best.push(rank(score, index));
            if best.len() == room {
                bar = scores[index_of(*best.select_nth_unstable(count).1)];
                best.truncate(count);
            }
        }
    }
    if best.len() > count {
        best.select_nth_unstable(count);
        best.truncate(count);
    }
    best.sort_unstable();
    best.into_iter().map(index_of).collect()
}

/// The `count` items with the largest scores, best first.
pub fn best_of<T>(mut scored: Vec<(f32, T)>, count: usize) -> Vec<T> {
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(count).map(|(_, item)| item).collect()
}

/// Smaller for a larger score, then for an earlier index. Integers are sorted without branches.
fn rank(score: f32, index: usize) -> u64 {
    // Adding zero turns -0 into 0.
    let bits = (score + 0.0).to_bits();
    let falling = if score < 0.0 { bits } else { bits ^ (u32::MAX >> 1) };
    u64::from(falling) << 32 | index as u64
}

/// The `kept` rows, which must ascend. They are moved in place, since a copy could take gigabytes.
pub fn keep_rows(mut rows: Array2<f32>, kept: &[usize]) -> Array2<f32> {
    for (to, &from) in kept.iter().enumerate().filter(|(to, from)| to != *from) {
        let (mut to, from) = rows.multi_slice_mut((s![to, ..], s![from, ..]));
        to.assign(&from);
    }
    rows.slice_move(s![..kept.len(), ..])
}

/// `read` of each query's index and its products with all of `rows`, in parallel.
pub fn map_products<T: Send>(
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
    parallel::map((0..queries.nrows()).step_by(BLOCK), block).into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    #[test]
    fn top_equals_a_stable_sort() {
        let mut rng = crate::rng(0, "top");
        let values = [f32::NEG_INFINITY, -2.5, -1e-40, -0.0, 0.0, 1e-40, 0.25, f32::INFINITY];
        for case in 0..500 {
            let (length, count) = (rng.random_range(0..700), rng.random_range(0..100));
            let mut draw = |_| match case % 2 {
                0 => values[rng.random_range(0..values.len())],
                _ => rng.random_range(-1.0..0.1),
            };
            let scores: Vec<f32> = (0..length).map(&mut draw).collect();
            let mut indices: Vec<_> = (0..length).filter(|&at| scores[at] > values[0]).collect();
            indices.sort_by(|&a, &b| scores[b].partial_cmp(&scores[a]).unwrap());
            indices.truncate(count);
            assert_eq!(super::top(&scores, count), indices, "case {case}");
        }
    }
}
