//! A ridge regression from embeddings to the values of a sign.

use std::collections::HashMap;

use explain_numeric::{Ridge, mean_row, scatter, whitener};
use ndarray::{Array1, Array2, ArrayView2};

use super::params::PARAMS;

/// A picture's score for a value is the product of its centred embedding with that direction.
pub(super) struct Regression {
    pub centre: Array1<f32>,
    /// A row for each value.
    pub directions: Array2<f32>,
    /// For each example and value, the score from a fit without the example's group.
    pub held_out: Array2<f32>,
}

impl Regression {
    /// Each example has a value below `value_count`, and a group.
    pub fn fit(
        embeddings: ArrayView2<f32>,
        values: &[usize],
        groups: &[usize],
        value_count: usize,
    ) -> Self {
        let centre = mean_row(embeddings);
        let centred_examples = &embeddings - &centre;
        let basis = spanning_basis(&centred_examples);
        let coordinates = centred_examples.dot(&basis.t());

        let ridge = Ridge::fit(coordinates.view(), values, value_count);
        let mut held_out = ridge.held_out_scores((coordinates.view(), values, groups));
        subtract_shares(&mut held_out, values, groups);

        Self { centre, directions: ridge.weights.dot(&basis), held_out }
    }
}

/// Returns nearly orthonormal rows that span the examples. Few examples span few dimensions, in
/// which the fit is far quicker. For many examples, it returns the identity.
fn spanning_basis(examples: &Array2<f32>) -> Array2<f32> {
    if examples.nrows() < examples.ncols() {
        let gram = scatter(examples.t().as_standard_layout().view());
        if let Some(whitening) = whitener(&gram, PARAMS.whitening_ridge) {
            return whitening.mapv(|value| value as f32).dot(examples);
        }
    }
    Array2::eye(examples.ncols())
}

/// Leaving a group out shifts each value's share of the examples. That says nothing about the
/// picture, so the shares are taken out of its held-out scores.
fn subtract_shares(scores: &mut Array2<f32>, values: &[usize], groups: &[usize]) {
    let no_counts = || Array1::<f32>::zeros(scores.ncols());
    let mut counts = no_counts();
    let mut counts_by_group = HashMap::new();
    for (&group, &value) in groups.iter().zip(values) {
        counts[value] += 1.0;
        counts_by_group.entry(group).or_insert_with(no_counts)[value] += 1.0;
    }

    for (mut row, group) in scores.outer_iter_mut().zip(groups) {
        let others = &counts - &counts_by_group[group];
        row -= &(&others / others.sum().max(1.0));
    }
}
