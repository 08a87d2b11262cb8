//! Small operations on rows of embeddings.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip};

/// Summed in f64, since a million f32 terms would lose digits.
pub(super) fn mean(rows: ArrayView2<f32>) -> Array1<f32> {
    let mut sums = Array1::<f64>::zeros(rows.ncols());
    rows.outer_iter()
        .for_each(|row| sums.zip_mut_with(&row, |sum, &value| *sum += f64::from(value)));
    sums.mapv(|sum| (sum / rows.nrows().max(1) as f64) as f32)
}

/// Each row at unit norm. One with next to no direction becomes zero.
pub(crate) fn unit(mut rows: Array2<f32>) -> Array2<f32> {
    Zip::from(rows.rows_mut()).par_for_each(|mut row| {
        let norm = row.dot(&row).sqrt();
        row *= if norm > 1e-5 { norm.recip() } else { 0.0 };
    });
    rows
}

pub(super) fn centred(rows: ArrayView2<f32>, mean: ArrayView1<f32>) -> Array2<f32> {
    unit(Zip::from(rows).and_broadcast(mean).par_map_collect(|value, mean| value - mean))
}

/// The product of each row of `a` with the same row of `b`.
pub(super) fn row_products(a: &Array2<f32>, b: &Array2<f32>) -> Array1<f32> {
    (a * b).sum_axis(Axis(1))
}

/// The places of the `count` largest scores, best first, and the earlier first among equals.
pub(super) fn top(scores: impl Iterator<Item = f32>, count: usize) -> Vec<usize> {
    let mut best: Vec<(f32, usize)> = Vec::with_capacity(count + 1);
    let mut bar = f32::NEG_INFINITY;
    for (place, score) in scores.enumerate() {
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
