//! A low-rank summary of the within-class covariance: how rows vary about their class's mean.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};

use crate::{id_count, principal_directions, random_atoms};

/// This many steps of subspace iteration come near enough to the principal directions.
const SUBSPACE_ITERATIONS: usize = 2;

/// The class means, and the main directions in which rows differ from them.
pub struct Spread {
    /// The mean of each class, one to a row.
    pub means: Array2<f32>,
    /// The principal directions of the within-class variation, as orthonormal rows.
    pub directions: Array2<f32>,
    /// The fraction of the within-class variance that lies along each direction.
    pub shares: Array1<f32>,
}

impl Spread {
    /// Measures the spread of labelled rows, and keeps at most `count` directions.
    pub fn of(rows: ArrayView2<f32>, labels: &[usize], count: usize) -> Self {
        let means = class_means(rows, labels);
        let residuals = &rows - &means.select(Axis(0), labels);

        let mut subspace = random_atoms((count.max(1), rows.ncols()), 0);
        for _ in 0..SUBSPACE_ITERATIONS {
            subspace = subspace.dot(&residuals.t()).dot(&residuals);
        }
        let directions = principal_directions(subspace.view(), count);

        let variances = residuals.dot(&directions.t()).pow2().sum_axis(Axis(0));
        let shares = variances / residuals.pow2().sum();
        Self { means, directions, shares }
    }

    /// Returns the directions, each multiplied by the square root of `factor(share)`.
    /// A row of zeros comes last, so that the matrix is never empty.
    pub fn scaled(&self, factor: impl Fn(f32) -> f32) -> Array2<f32> {
        let scales = self.shares.mapv(|share| factor(share).sqrt());
        let rows = &self.directions * &scales.insert_axis(Axis(1));
        concatenate![Axis(0), rows, Array2::zeros((1, self.means.ncols()))]
    }
}

fn class_means(rows: ArrayView2<f32>, labels: &[usize]) -> Array2<f32> {
    let classes = id_count(labels);
    let mut sizes = vec![0.0; classes];
    for &label in labels {
        sizes[label] += 1.0;
    }

    let mut means = Array2::zeros((classes, rows.ncols()));
    for (row, &label) in rows.outer_iter().zip(labels) {
        means.row_mut(label).scaled_add(1.0 / sizes[label], &row);
    }
    means
}
