//! Ridge regression on classes. One fit gives, exactly, what a fit without any one group would predict for it.

use itertools::Itertools;
use linfa_linalg::cholesky::SolveC;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use super::{Scorer, mean_row, parallel, scatter, whitener};

/// The penalty, in mean squared norms of a centred row.
const PENALTY: f64 = 3.0;
const GROUPS_AT_ONCE: usize = 128;

pub struct Ridge {
    centre: Array1<f32>,
    classes: usize,
    /// A row per class.
    pub weights: Array2<f32>,
    /// Of a centred row, it gives each class's score and then the row whitened, with a constant for the intercept.
    scorer: Scorer,
}

impl Ridge {
    pub fn fit(rows: ArrayView2<f32>, labels: &[usize], classes: usize) -> Self {
        let (centre, count) = (mean_row(rows), labels.len() as f32);
        let rows = &rows - &centre;
        let scatter = scatter(rows.view());
        let ridge = (PENALTY * scatter.diag().sum() / f64::from(count)).max(1e-6);
        let white =
            whitener(&scatter, ridge).expect("the ridge is positive").mapv(|value| value as f32);
        let (mut sums, mut bias) =
            (Array2::<f32>::zeros((classes, rows.ncols())), vec![0.0; classes + rows.ncols()]);
        for (row, &label) in rows.outer_iter().zip(labels) {
            sums.row_mut(label).scaled_add(1.0, &row);
            bias[label] += 1.0 / count;
        }
        bias.push(count.sqrt().recip());
        let weights = sums.dot(&white.t()).dot(&white);
        let all = concatenate![Axis(0), weights, white, Array2::zeros((1, rows.ncols()))];
        Self { centre, classes, weights, scorer: Scorer::new(all.view(), &bias) }
    }

    fn products(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let (products, width) =
            (self.scorer.scores((&rows - &self.centre).view()), self.classes + rows.ncols() + 1);
        Array2::from_shape_vec((rows.nrows(), width), products).expect("a product per output")
    }

    /// By row and class, for rows that it was not fitted on.
    pub fn scores(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        self.products(rows).slice_move(s![.., ..self.classes])
    }

    /// `read` of each fitted row's index and its scores with its group left out.
    pub fn held_out<T: Send>(
        &self,
        (rows, labels, groups): (ArrayView2<f32>, &[usize], &[usize]),
        read: impl Fn(usize, Vec<f32>) -> T + Sync,
    ) -> Vec<T> {
        let groups = groups.iter().zip(0..).into_group_map().into_values().sorted().collect_vec();
        let block = |groups: &[Vec<usize>]| {
            let (products, mut found) =
                (self.products(rows.select(Axis(0), &groups.concat()).view()), Vec::new());
            for members in groups {
                let own = products
                    .slice(s![found.len()..found.len() + members.len(), ..])
                    .mapv(f64::from);
                let (scores, whitened) = own.view().split_at(Axis(1), self.classes);
                let targets = Array2::from_shape_fn(scores.dim(), |(at, class)| {
                    f64::from(labels[members[at]] == class)
                });
                let scores = &targets - &without_leverage(whitened, &targets - &scores);
                found.extend(scores.outer_iter().zip(members).map(|(scores, &row)| {
                    (row, read(row, scores.iter().map(|&score| score as f32).collect()))
                }));
            }
            found
        };
        let found = parallel::map(groups.chunks(GROUPS_AT_ONCE), block).into_iter().flatten();
        found.sorted_by_key(|(row, _)| *row).map(|(_, found)| found).collect()
    }
}

/// `(I − Z Zᵀ)⁻¹ errors`, through the smaller of `Z`'s two Gram matrices.
fn without_leverage(z: ArrayView2<f64>, errors: Array2<f64>) -> Array2<f64> {
    let solve = |gram: Array2<f64>, right: &Array2<f64>| {
        // Only a group that is all the rows leaves nothing to predict from.
        (Array2::eye(gram.nrows()) * (1.0 + 1e-6) - gram).solvec(right).unwrap_or(right.clone())
    };
    if z.nrows() <= z.ncols() {
        solve(z.dot(&z.t()), &errors)
    } else {
        z.dot(&solve(z.t().dot(&z), &z.t().dot(&errors))) + errors
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_atoms;

    #[test]
    fn held_out_scores_are_those_of_a_fit_without_the_group() {
        let (given, labels) =
            (random_atoms((24, 6), 0), Vec::from_iter((0..24).map(|row| row % 3)));
        // One group has more rows than columns, one has a few, and the rest are single.
        let groups = Vec::from_iter((0..24).map(|row| {
            if row < 9 {
                0
            } else if row % 4 == 0 {
                1
            } else {
                row
            }
        }));
        let rows = given.mapv(f64::from);
        let ridge = PENALTY * (&rows - &rows.mean_axis(Axis(0)).unwrap()).pow2().sum() / 24.0;
        let found = Ridge::fit(given.view(), &labels, 3)
            .held_out((given.view(), &labels, &groups), |_, scores| scores);
        for (out, class) in (0..24).cartesian_product(0..3) {
            let others = Vec::from_iter((0..24).filter(|&row| groups[row] != groups[out]));
            let (x, y) = (
                rows.select(Axis(0), &others),
                Array1::from_iter(others.iter().map(|&row| f64::from(labels[row] == class))),
            );
            let (mut weights, mut bias) = (Array1::<f64>::zeros(6), 0.0);
            for _ in 0..500 {
                let errors = x.dot(&weights) + bias - &y;
                weights = &weights - (x.t().dot(&errors) + &weights * ridge) * 0.03;
                bias -= 0.03 * errors.sum();
            }
            assert!(
                (rows.row(out).dot(&weights) + bias - f64::from(found[out][class])).abs() < 1e-4
            );
        }
    }
}
