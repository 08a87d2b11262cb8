//! A ridge classifier: ridge regression on one-hot labels.
//!
//! It is useful because one fit gives exact leave-one-group-out predictions, with no refitting.

use itertools::Itertools;
use linfa_linalg::cholesky::SolveC;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use crate::{Scorer, mean_row, parallel, scatter, whitener};

/// The regularisation of the ridge classifier.
struct RidgeParams {
    /// The penalty is this multiple of a centred row's mean squared norm, so it follows the scale.
    relative_penalty: f64,
    /// The penalty is at least this, so that identical rows can be fitted too.
    min_penalty: f64,
    /// This is added to the diagonal of each group's system, which rounding could make singular.
    jitter: f64,
}

const PARAMS: RidgeParams = RidgeParams { relative_penalty: 3.0, min_penalty: 1e-6, jitter: 1e-6 };

/// A thread scores this many groups in one matrix product.
const GROUPS_PER_BATCH: usize = 128;

/// A fitted ridge classifier.
pub struct Ridge {
    /// The mean of the training rows.
    centre: Array1<f32>,
    classes: usize,
    /// The weights on the centred features, with one row for each class.
    pub weights: Array2<f32>,
    /// This maps a centred row to its class scores, followed by its whitened features. The last of
    /// those is a constant, which stands for the intercept.
    scorer: Scorer,
}

impl Ridge {
    /// Fits the classifier. Each label must be below `classes`.
    pub fn fit(rows: ArrayView2<f32>, labels: &[usize], classes: usize) -> Self {
        let count = labels.len() as f32;
        let features = rows.ncols();
        let centre = mean_row(rows);
        let rows = &rows - &centre;

        let scatter = scatter(rows.view());
        let penalty = PARAMS.relative_penalty * scatter.diag().sum() / f64::from(count);
        let whitening = whitener(&scatter, penalty.max(PARAMS.min_penalty))
            .expect("the penalty is positive")
            .mapv(|value| value as f32);

        // A class's intercept is its frequency. The whitened features have no bias.
        let mut class_sums = Array2::<f32>::zeros((classes, features));
        let mut bias = vec![0.0; classes + features];
        for (row, &label) in rows.outer_iter().zip(labels) {
            class_sums.row_mut(label).scaled_add(1.0, &row);
            bias[label] += 1.0 / count;
        }
        let weights = class_sums.dot(&whitening.t()).dot(&whitening);

        // The constant feature is made from a row of zero weights and a bias.
        let outputs = concatenate![Axis(0), weights, whitening, Array2::zeros((1, features))];
        bias.push(count.sqrt().recip());

        Self { centre, classes, weights, scorer: Scorer::new(outputs.view(), &bias) }
    }

    /// Scores rows that were not among the training rows. The result has a column for each class.
    pub fn scores(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        self.outputs(rows).slice_move(s![.., ..self.classes])
    }

    /// Gives each training row the class scores that a fit without the row's group would give it.
    ///
    /// `rows` and `labels` must be those of the fit. `read` is called with each row's index and
    /// scores, and its results are returned in the order of the rows.
    pub fn held_out<T: Send>(
        &self,
        (rows, labels, groups): (ArrayView2<f32>, &[usize], &[usize]),
        read: impl Fn(usize, Vec<f32>) -> T + Sync,
    ) -> Vec<T> {
        let rows_by_group = groups.iter().zip(0..).into_group_map();
        let groups: Vec<Vec<usize>> = rows_by_group.into_values().sorted().collect();

        let batches = parallel::map(groups.chunks(GROUPS_PER_BATCH), |batch| {
            let outputs = self.outputs(rows.select(Axis(0), &batch.concat()).view());

            let mut results = Vec::new();
            for members in batch {
                let start = results.len();
                let own_outputs = outputs.slice(s![start..start + members.len(), ..]);
                let scores = self.scores_without_group(own_outputs, members, labels);

                for (scores, &row) in scores.outer_iter().zip(members) {
                    let scores = scores.iter().map(|&score| score as f32).collect();
                    results.push((row, read(row, scores)));
                }
            }
            results
        });

        let in_order = batches.into_iter().flatten().sorted_by_key(|(row, _)| *row);
        in_order.map(|(_, result)| result).collect()
    }

    /// Does what [`held_out`](Self::held_out) does, and returns a column of scores for each class.
    pub fn held_out_scores(&self, training: (ArrayView2<f32>, &[usize], &[usize])) -> Array2<f32> {
        let scores = self.held_out(training, |_, scores| scores);
        Array2::from_shape_fn((scores.len(), self.classes), |(row, class)| scores[row][class])
    }

    /// Returns each row's class scores, followed by its whitened features.
    fn outputs(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let outputs = self.scorer.scores((&rows - &self.centre).view());
        let width = self.classes + rows.ncols() + 1;
        Array2::from_shape_vec((rows.nrows(), width), outputs).expect("each output has a product")
    }

    /// Turns the outputs of one group's `members` into the scores of a fit that never saw them.
    fn scores_without_group(
        &self,
        outputs: ArrayView2<f32>,
        members: &[usize],
        labels: &[usize],
    ) -> Array2<f64> {
        let outputs = outputs.mapv(f64::from);
        let (scores, whitened) = outputs.view().split_at(Axis(1), self.classes);

        let targets = Array2::from_shape_fn(scores.dim(), |(member, class)| {
            f64::from(labels[members[member]] == class)
        });
        &targets - &held_out_residuals(whitened, &targets - &scores)
    }
}

/// Returns `(I − Z Zᵀ)⁻¹ residuals`, which are a group's residuals under a fit without that group.
///
/// `Z` holds the group's whitened rows, so `Z Zᵀ` is the group's block of the hat matrix.
fn held_out_residuals(z: ArrayView2<f64>, residuals: Array2<f64>) -> Array2<f64> {
    if z.nrows() <= z.ncols() {
        return solve_identity_minus(z.dot(&z.t()), &residuals);
    }

    // For a large group, the Woodbury identity gives the same result from a smaller system.
    let solution = solve_identity_minus(z.t().dot(&z), &z.t().dot(&residuals));
    z.dot(&solution) + residuals
}

/// Solves `(I − gram) x = right`. The system is singular only if one group holds all the training
/// rows, and `right` is then returned unchanged.
fn solve_identity_minus(gram: Array2<f64>, right: &Array2<f64>) -> Array2<f64> {
    let mut system = Array2::eye(gram.nrows()) * (1.0 + PARAMS.jitter) - gram;
    system.solvec(right).unwrap_or_else(|_| right.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_atoms;

    /// Fits ridge regression by gradient descent, and returns its weights and its intercept.
    fn naive_fit(rows: &Array2<f64>, targets: &Array1<f64>, penalty: f64) -> (Array1<f64>, f64) {
        let mut weights = Array1::<f64>::zeros(rows.ncols());
        let mut bias = 0.0;
        for _ in 0..500 {
            let errors = rows.dot(&weights) + bias - targets;
            weights = &weights - (rows.t().dot(&errors) + &weights * penalty) * 0.03;
            bias -= 0.03 * errors.sum();
        }
        (weights, bias)
    }

    #[test]
    fn held_out_scores_are_those_of_a_fit_without_the_group() {
        let given = random_atoms((24, 6), 0);
        let labels = Vec::from_iter((0..24).map(|row| row % 3));
        // One group has more rows than columns, one has a few, and the rest are single.
        let groups = Vec::from_iter((0..24).map(|row| match row {
            0..9 => 0,
            12 | 16 | 20 => 1,
            _ => row,
        }));

        let ridge = Ridge::fit(given.view(), &labels, 3);
        let found = ridge.held_out((given.view(), &labels, &groups), |_, scores| scores);

        let rows = given.mapv(f64::from);
        let centred = &rows - &rows.mean_axis(Axis(0)).unwrap();
        let penalty = PARAMS.relative_penalty * centred.pow2().sum() / 24.0;
        for (held, class) in (0..24).cartesian_product(0..3) {
            let others = Vec::from_iter((0..24).filter(|&row| groups[row] != groups[held]));
            let targets = others.iter().map(|&row| f64::from(labels[row] == class)).collect();
            let (weights, bias) = naive_fit(&rows.select(Axis(0), &others), &targets, penalty);

            let expected = rows.row(held).dot(&weights) + bias;
            assert!((expected - f64::from(found[held][class])).abs() < 1e-4);
        }
    }
}
