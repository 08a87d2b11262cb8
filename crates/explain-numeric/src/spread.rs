//! How rows spread about their classes' means.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::{principal_directions, random_atoms};

pub struct Spread {
    /// A row per class.
    pub means: Array2<f32>,
    /// The main directions of the spread, as orthonormal rows.
    pub directions: Array2<f32>,
    /// Each direction's share of the spread.
    pub shares: Array1<f32>,
}

impl Spread {
    /// With at most `count` directions.
    pub fn of(rows: ArrayView2<f32>, labels: &[usize], count: usize) -> Self {
        let classes = labels.iter().max().map_or(0, |last| last + 1);
        let (mut means, mut sizes) = (Array2::zeros((classes, rows.ncols())), vec![0.0; classes]);
        labels.iter().for_each(|&label| sizes[label] += 1.0);
        for (row, &label) in rows.outer_iter().zip(labels) {
            means.row_mut(label).scaled_add(1.0 / sizes[label], &row);
        }
        let residuals = &rows - &means.select(Axis(0), labels);
        // Two steps of subspace iteration come near enough to the main directions.
        let start = random_atoms((count.max(1), rows.ncols()), 0);
        let stretched = (0..2).fold(start, |rows, _| rows.dot(&residuals.t()).dot(&residuals));
        let directions = principal_directions(stretched.view(), count);
        let shares =
            residuals.dot(&directions.t()).pow2().sum_axis(Axis(0)) / residuals.pow2().sum();
        Self { means, directions, shares }
    }

    /// The directions, each times the root of `factor` of its share, and a row of zeros so that there is one.
    pub fn scaled(&self, factor: impl Fn(f32) -> f32) -> Array2<f32> {
        let rows =
            &self.directions * &self.shares.mapv(|share| factor(share).sqrt()).insert_axis(Axis(1));
        ndarray::concatenate![Axis(0), rows, Array2::zeros((1, self.means.ncols()))]
    }
}
