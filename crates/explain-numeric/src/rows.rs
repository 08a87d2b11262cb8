//! Small operations on matrices that hold one embedding in each row.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, s};

use crate::parallel;

/// A difference of unit vectors that is this short is only rounding error, and has no direction.
const ZERO_NORM: f32 = 1e-5;
/// A norm that is this close to 1 differs from it only by rounding error.
const UNIT_NORM_TOLERANCE: f32 = 1e-6;

/// Returns the mean of the rows. It sums in f64, because a million f32 terms would lose digits.
pub fn mean_row(rows: ArrayView2<f32>) -> Array1<f32> {
    let mut sums = Array1::<f64>::zeros(rows.ncols());
    for row in rows.outer_iter() {
        sums.zip_mut_with(&row, |sum, &value| *sum += f64::from(value));
    }

    let count = rows.nrows().max(1) as f64;
    sums.mapv(|sum| (sum / count) as f32)
}

/// Scales each row to unit norm. A row that is nearly zero becomes exactly zero.
pub fn unit(mut rows: Array2<f32>) -> Array2<f32> {
    parallel::map(rows.outer_iter_mut(), |row| normalise(row, ZERO_NORM));
    rows
}

/// Scales an embedding that a user supplied to unit norm, and returns the norm that it had, or
/// `None` if that is not finite. An embedding that already has unit norm keeps its exact bits.
pub fn accept_row(row: ArrayViewMut1<f32>) -> Option<f32> {
    let norm = norm(row.view());
    if norm.is_normal() && (norm - 1.0).abs() > UNIT_NORM_TOLERANCE {
        normalise(row, 0.0);
    }
    norm.is_finite().then_some(norm)
}

/// Subtracts `mean` from each row, and then scales the row to unit norm.
pub fn centred(rows: ArrayView2<f32>, mean: ArrayView1<f32>) -> Array2<f32> {
    let mut centred = rows.as_standard_layout().into_owned();
    for mut row in centred.rows_mut() {
        row.zip_mut_with(&mean, |value, mean| *value -= mean);
        normalise(row, ZERO_NORM);
    }
    centred
}

/// Removes from each row its components along `directions`, which must be orthonormal.
/// It works row by row, so that a row's result does not depend on the rest of its batch.
pub fn project_out(mut rows: Array2<f32>, directions: ArrayView2<f32>) -> Array2<f32> {
    for mut row in rows.outer_iter_mut() {
        for direction in directions.outer_iter() {
            let component = row.dot(&direction);
            row.scaled_add(-component, &direction);
        }
    }
    rows
}

/// Keeps only the rows at the indices `kept`, which must ascend. The rows are moved in place,
/// because a copy could take gigabytes.
pub fn keep_rows(mut rows: Array2<f32>, kept: &[usize]) -> Array2<f32> {
    for (to, &from) in kept.iter().enumerate() {
        if to != from {
            let (mut target, source) = rows.multi_slice_mut((s![to, ..], s![from, ..]));
            target.assign(&source);
        }
    }
    rows.slice_move(s![..kept.len(), ..])
}

/// Rearranges the rows so that row `i` becomes the former row `order[i]`. `order` must hold each
/// index once. The rows are swapped in place, because a copy could take gigabytes.
pub fn permute_rows(mut rows: Array2<f32>, order: &[usize]) -> Array2<f32> {
    let mut is_placed = vec![false; order.len()];

    for start in 0..order.len() {
        // Each swap puts one row of a cycle in its place, and carries the cycle's first row on.
        let mut to = start;
        while !is_placed[to] {
            is_placed[to] = true;
            let from = order[to];
            if from != start {
                let (target, source) = rows.multi_slice_mut((s![to, ..], s![from, ..]));
                ndarray::Zip::from(target).and(source).for_each(std::mem::swap);
            }
            to = from;
        }
    }
    rows
}

/// Hashes an embedding, in order to find duplicate pictures. Equal pixels give equal embeddings,
/// whatever their file's name or format.
pub fn fingerprint(embedding: ArrayView1<f32>) -> u64 {
    let contiguous = embedding.as_standard_layout();
    let values = contiguous.as_slice().unwrap_or_default();
    xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(values))
}

/// Scales a row to unit norm, or to zero if its norm is at most `floor`.
fn normalise(mut row: ArrayViewMut1<f32>, floor: f32) {
    let norm = norm(row.view());
    let factor = if norm > floor { norm.recip() } else { 0.0 };
    row.map_inplace(|value| *value *= factor);
}

fn norm(row: ArrayView1<f32>) -> f32 {
    match row.as_slice() {
        Some(values) => sum_of_squares(values).sqrt(),
        None => row.dot(&row).sqrt(),
    }
}

/// Sums squares in eight lanes. ndarray's own dot product is not vectorised in the dev profile.
fn sum_of_squares(values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<8>();

    let mut sums = [0.0; 8];
    for chunk in chunks {
        sums = std::array::from_fn(|lane| sums[lane] + chunk[lane] * chunk[lane]);
    }

    let sum_of_chunks: f32 = (0..4).map(|lane| sums[lane] + sums[lane + 4]).sum();
    rest.iter().fold(sum_of_chunks, |sum, value| sum + value * value)
}

/// Reads a row of little-endian f32. Any bytes after the last whole value are ignored.
pub fn floats_from_bytes(bytes: &[u8]) -> Vec<f32> {
    let (words, _) = bytes.as_chunks();
    words.iter().map(|&word| f32::from_le_bytes(word)).collect()
}
