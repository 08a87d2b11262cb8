//! Factors of small matrices.

use linfa_linalg::cholesky::Cholesky;
use linfa_linalg::svd::{SVD, SvdSort};
use linfa_linalg::triangular::{SolveTriangular, UPLO};
use ndarray::{Array2, ArrayView2, Axis, s};

/// `L` with `L Lᵀ = gram + ridge I`. A positive `ridge` always gives one.
pub fn cholesky(gram: &Array2<f64>, ridge: f64) -> Option<Array2<f64>> {
    (gram + Array2::<f64>::eye(gram.nrows()) * ridge).cholesky().ok()
}

/// `W` with `Wᵀ W = (gram + ridge I)⁻¹`.
pub fn whitener(gram: &Array2<f64>, ridge: f64) -> Option<Array2<f64>> {
    cholesky(gram, ridge)?.solve_triangular(&Array2::eye(gram.nrows()), UPLO::Lower).ok()
}

/// `rowsᵀ rows`.
pub fn scatter(rows: ArrayView2<f32>) -> Array2<f64> {
    let mut sum = Array2::zeros((rows.ncols(), rows.ncols()));
    for block in rows.axis_chunks_iter(Axis(0), 2048) {
        sum += &block.t().dot(&block).mapv(f64::from);
    }
    sum
}

/// The rows' first right singular vectors, up to their rank.
pub fn principal_directions(rows: ArrayView2<f32>, count: usize) -> Array2<f32> {
    let Ok((_, values, Some(vectors))) =
        rows.mapv(f64::from).svd(false, true).map(SvdSort::sort_svd_desc)
    else {
        return Array2::zeros((0, rows.ncols()));
    };
    let rank = values.iter().take(count).filter(|&&value| value > 1e-5 * values[0]).count();
    vectors.slice(s![..rank, ..]).mapv(|value| value as f32)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn principal_directions_come_largest_first_and_end_at_the_rank() {
        let found =
            principal_directions(array![[3., 1., 0.], [3., -1., 0.], [0., 0., 0.]].view(), 3);
        assert!((found.abs() - array![[1., 0., 0.], [0., 1., 0.]]).abs().sum() < 1e-6);
    }
}
