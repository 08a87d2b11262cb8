//! Splits the pictures of one class into clusters that were answered alike.

use explain_numeric::{k_means, rng, top, unit};
use ndarray::ArrayView2;

use crate::anonymity::FEWEST_AVERAGED;

/// Returns at most `count` clusters of the rows of `answers`. Unless there is only one, each has
/// enough members to hide any single picture.
pub(super) fn clusters(answers: ArrayView2<f32>, count: usize, seed: u64) -> Vec<Vec<usize>> {
    let all_together = || vec![Vec::from_iter(0..answers.nrows())];
    if count <= 1 {
        return all_together();
    }

    let rows = unit(answers.to_owned());
    let centres = k_means(rows.view(), count, &mut rng(seed, "answers"));
    let mut cosines = rows.dot(&centres.t());

    // The smallest cluster is dissolved, until none is too small.
    let mut open = Vec::from_iter(0..centres.nrows());
    while open.len() > 1 {
        let mut members = vec![Vec::new(); centres.nrows()];
        for (row, of_row) in cosines.outer_iter().enumerate() {
            let nearest = top(&of_row.to_vec(), 1).pop().unwrap_or(open[0]);
            members[nearest].push(row);
        }

        open.sort_by_key(|&cluster| members[cluster].len());
        if members[open[0]].len() >= FEWEST_AVERAGED {
            members.retain(|rows| !rows.is_empty());
            return members;
        }
        cosines.column_mut(open.remove(0)).fill(f32::NEG_INFINITY);
    }
    all_together()
}
