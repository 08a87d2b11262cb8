//! Keeps single pictures out of a model.
//!
//! A model is handed to other people, and an embedding says much about its picture. So every mean
//! that a model stores is taken over several different pictures.

use std::collections::HashSet;

use explain_numeric::{fingerprint, mean_row, top};
use ndarray::{ArrayView2, Axis};

/// The fewest different pictures that a mean in a model may be taken over.
pub const FEWEST_AVERAGED: usize = 5;

/// The first row of each different picture among `rows`. Copies of one picture have equal rows.
pub(crate) fn distinct_rows(
    images: ArrayView2<f32>,
    rows: impl IntoIterator<Item = usize>,
) -> Vec<usize> {
    let mut seen = HashSet::new();
    rows.into_iter().filter(|&row| seen.insert(fingerprint(images.row(row)))).collect()
}

/// Returns rows whose mean can stand for the `members` without giving any of them away.
///
/// Those are the members without their copies. If that leaves too few, as in a tiny class, the
/// other pictures that are nearest to them make up the number. No members give no rows.
pub(crate) fn rows_to_average(images: ArrayView2<f32>, members: &[usize]) -> Vec<usize> {
    let distinct = distinct_rows(images, members.iter().copied());
    if distinct.is_empty() || distinct.len() >= FEWEST_AVERAGED {
        return distinct;
    }

    let centre = mean_row(images.select(Axis(0), &distinct).view());
    let nearest_first = top(&images.dot(&centre).to_vec(), images.nrows());

    let mut seen = HashSet::new();
    let candidates = distinct.into_iter().chain(nearest_first);
    let different = candidates.filter(|&row| seen.insert(fingerprint(images.row(row))));
    different.take(FEWEST_AVERAGED).collect()
}

/// Whether there are enough different pictures in all for any mean to hide them.
pub(crate) fn has_enough_pictures(images: ArrayView2<f32>) -> bool {
    images.nrows() > 0 && rows_to_average(images, &[0]).len() >= FEWEST_AVERAGED
}

#[cfg(test)]
mod tests {
    use explain_numeric::random_atoms;

    use super::*;

    #[test]
    fn copies_count_once_and_a_tiny_set_is_made_up_with_its_nearest_neighbours() {
        // Rows 0 to 5 are one picture, and rows 6 to 9 are near it.
        let mut images = random_atoms((30, 16), 0);
        let first = images.row(0).to_owned();
        for row in 1..10 {
            let noise = &images.row(row) * if row < 6 { 0.0 } else { 0.1 };
            images.row_mut(row).assign(&(&first + &noise));
        }

        let mut rows = rows_to_average(images.view(), &[0, 1, 2, 3, 4, 5]);
        rows.sort_unstable();
        assert_eq!(rows, [0, 6, 7, 8, 9]);
        assert_eq!(rows_to_average(images.view(), &[10, 11, 12, 13, 14]), [10, 11, 12, 13, 14]);
    }
}
