//! Factors of small matrices.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

/// `L` with `L Lᵀ = matrix`, which may be singular.
pub(crate) fn cholesky(matrix: Array2<f64>) -> Array2<f64> {
    let mut root = Array2::<f64>::zeros(matrix.dim());
    for column in 0..matrix.ncols() {
        let earlier = root.slice(s![column.., ..column]);
        let rest = &matrix.slice(s![column.., column]) - &earlier.dot(&earlier.row(0));
        if rest[0] > 1e-9 * matrix[[column, column]] {
            root.slice_mut(s![column.., column]).assign(&(&rest / rest[0].sqrt()));
        }
    }
    root
}

/// `W` with `Wᵀ W = (matrix + ridge I)⁻¹`, for a Gram matrix and a positive `ridge`.
pub(crate) fn whitener(matrix: &Array2<f64>, ridge: f64) -> Array2<f64> {
    let root = cholesky(matrix + Array2::<f64>::eye(matrix.nrows()) * ridge);
    let mut inverse = Array2::<f64>::eye(root.nrows());
    for row in 0..root.nrows() {
        let (earlier, mut rest) = inverse.slice_mut(s![.., ..=row]).split_at(Axis(0), row);
        let mut own = rest.row_mut(0);
        for (other, &factor) in earlier.outer_iter().zip(root.row(row)) {
            own.scaled_add(-factor, &other);
        }
        own /= root[[row, row]];
    }
    inverse
}

/// `rowsᵀ rows`.
pub(crate) fn scatter(rows: ArrayView2<f32>) -> Array2<f64> {
    let mut sum = Array2::zeros((rows.ncols(), rows.ncols()));
    for block in rows.axis_chunks_iter(Axis(0), 2048) {
        sum += &block.t().dot(&block).mapv(f64::from);
    }
    sum
}

/// The rows' first right singular vectors, each with its singular value, largest first.
pub(crate) fn principal_directions(rows: ArrayView2<f32>, count: usize) -> Vec<(Array1<f32>, f32)> {
    const ROUNDS: usize = 200;
    let (mut rest, mut found) = (rows.mapv(f64::from), Vec::new());
    let floor = 1e-10 * rest.pow2().sum();
    while found.len() < count && rest.pow2().sum() > floor {
        let gram = rest.dot(&rest.t());
        let longest = gram.diag().into_iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1));
        let mut mix = gram.row(longest.map_or(0, |(row, _)| row)).to_owned();
        for _ in 0..ROUNDS {
            mix = gram.dot(&mix);
            mix /= mix.dot(&mix).sqrt();
        }
        let mut direction = mix.dot(&rest);
        let size = direction.dot(&direction).sqrt();
        direction /= size;
        rest.outer_iter_mut().for_each(|mut row| row.scaled_add(-row.dot(&direction), &direction));
        found.push((direction.mapv(|value| value as f32), size as f32));
    }
    found
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::numeric::sampling::random_atoms;

    #[test]
    fn whitener_inverts_the_matrix_with_its_ridge() {
        let matrix = scatter(random_atoms((4, 7), 0).view());
        let white = whitener(&matrix, 0.3);
        let product = white.t().dot(&white).dot(&(matrix + Array2::<f64>::eye(7) * 0.3));
        assert!((product - Array2::<f64>::eye(7)).abs().sum() < 1e-9);
    }

    #[test]
    fn principal_directions_come_largest_first_and_end_at_the_rank() {
        let found = principal_directions(array![[3., 1., 0.], [3., -1., 0.]].view(), 3);
        assert_eq!(found.len(), 2);
        assert!(
            (found[0].0[0].abs() - 1.0).abs() < 1e-6 && (found[0].1 - 18_f32.sqrt()).abs() < 1e-5
        );
        assert!(
            (found[1].0[1].abs() - 1.0).abs() < 1e-6 && (found[1].1 - 2_f32.sqrt()).abs() < 1e-5
        );
    }
}
