//! Factorisations of small matrices.

use linfa_linalg::cholesky::Cholesky;
use linfa_linalg::svd::{SVD, SvdSort};
use linfa_linalg::triangular::{SolveTriangular, UPLO};
use ndarray::{Array2, ArrayView2, Axis, s};

/// A triangular matrix with at most this many rows is inverted by plain substitution.
const MAX_SUBSTITUTED_ROWS: usize = 32;

/// A product over this many rows is accurate in f32. The blocks' products are summed in f64.
const SCATTER_BLOCK_ROWS: usize = 2048;
/// A singular value that is this small a fraction of the largest is only rounding error.
const RANK_TOLERANCE: f64 = 1e-5;

/// This share of the largest squared norm keeps a Gram matrix positive definite despite rounding.
const ISOMETRY_JITTER: f64 = 1e-4;

/// Returns the lower triangular `L` with `L Lᵀ = gram + ridge I`. It exists if `ridge` is positive.
pub fn cholesky(gram: &Array2<f64>, ridge: f64) -> Option<Array2<f64>> {
    let regularised = gram + Array2::<f64>::eye(gram.nrows()) * ridge;
    regularised.cholesky().ok()
}

/// Returns the whitening matrix `W` with `Wᵀ W = (gram + ridge I)⁻¹`.
pub fn whitener(gram: &Array2<f64>, ridge: f64) -> Option<Array2<f64>> {
    invert_lower(cholesky(gram, ridge)?.view())
}

/// Inverts a lower triangular matrix by halves, so that nearly all the work is in matrix products.
/// Those are far faster than substitution.
fn invert_lower(lower: ArrayView2<f64>) -> Option<Array2<f64>> {
    let size = lower.nrows();
    if size <= MAX_SUBSTITUTED_ROWS {
        return lower.solve_triangular(&Array2::eye(size), UPLO::Lower).ok();
    }

    let half = size / 2;
    let top = invert_lower(lower.slice(s![..half, ..half]))?;
    let bottom = invert_lower(lower.slice(s![half.., half..]))?;
    let corner = -bottom.dot(&lower.slice(s![half.., ..half])).dot(&top);

    let mut inverse = Array2::zeros((size, size));
    inverse.slice_mut(s![..half, ..half]).assign(&top);
    inverse.slice_mut(s![half.., ..half]).assign(&corner);
    inverse.slice_mut(s![half.., half..]).assign(&bottom);
    Some(inverse)
}

/// Returns rows with the same distances between them, and with no more columns than there are rows.
/// A fit to a few wide rows is then much quicker.
pub fn isometry(rows: Array2<f32>) -> Array2<f32> {
    if rows.nrows() >= rows.ncols() {
        return rows;
    }

    let gram = scatter((&rows - &crate::mean_row(rows.view())).t());
    let largest = gram.diag().iter().copied().fold(0.0, f64::max);
    let factor = cholesky(&gram, ISOMETRY_JITTER * largest);
    factor.map_or(rows, |lower| lower.mapv(|value| value as f32))
}

/// Returns the scatter matrix `rowsᵀ rows`. It does not centre the rows.
pub fn scatter(rows: ArrayView2<f32>) -> Array2<f64> {
    let mut sum = Array2::zeros((rows.ncols(), rows.ncols()));
    for block in rows.axis_chunks_iter(Axis(0), SCATTER_BLOCK_ROWS) {
        sum += &block.t().dot(&block).mapv(f64::from);
    }
    sum
}

/// Returns the first `count` right singular vectors as rows, or fewer if the rank is lower.
pub fn principal_directions(rows: ArrayView2<f32>, count: usize) -> Array2<f32> {
    let decomposition = rows.mapv(f64::from).svd(false, true).map(SvdSort::sort_svd_desc);
    let Ok((_, values, Some(vectors))) = decomposition else {
        return Array2::zeros((0, rows.ncols()));
    };

    let is_nonzero = |value: &&f64| **value > RANK_TOLERANCE * values[0];
    let rank = values.iter().take(count).filter(is_nonzero).count();
    vectors.slice(s![..rank, ..]).mapv(|value| value as f32)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn whitener_of_a_matrix_with_several_uneven_blocks_whitens_it() {
        let size = 2 * MAX_SUBSTITUTED_ROWS + 11;
        let gram = scatter(crate::random_atoms((50, size), 0).view());
        let whitening = whitener(&gram, 0.1).unwrap();

        let identity = Array2::<f64>::eye(size);
        let whitened = whitening.dot(&(gram + 0.1 * &identity)).dot(&whitening.t());
        assert!((whitened - identity).iter().all(|error| error.abs() < 1e-5));
    }

    #[test]
    fn isometry_keeps_the_distances_in_fewer_columns() {
        let rows = crate::random_atoms((10, 50), 0);
        let narrow = isometry(rows.clone());
        let distance = |rows: &Array2<f32>, other| (&rows.row(0) - &rows.row(other)).pow2().sum();

        assert_eq!(narrow.dim(), (10, 10));
        assert!((1..10).all(|row| (distance(&rows, row) - distance(&narrow, row)).abs() < 1e-3));
    }

    #[test]
    fn principal_directions_come_largest_first_and_end_at_the_rank() {
        let found =
            principal_directions(array![[3., 1., 0.], [3., -1., 0.], [0., 0., 0.]].view(), 3);
        assert!((found.abs() - array![[1., 0., 0.], [0., 1., 0.]]).abs().sum() < 1e-6);
    }
}
