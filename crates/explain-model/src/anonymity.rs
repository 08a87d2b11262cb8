//! Keeps single pictures out of a model.
//!
//! A model is handed to other people, and an embedding says much about its picture. So every mean
//! that a model stores is taken over several different pictures.

use explain_numeric::{fingerprint, mean_row, top};
use itertools::Itertools;
use ndarray::{ArrayView2, Axis};

/// The fewest different pictures that a mean in a model may be taken over.
pub const FEWEST_AVERAGED: usize = 5;

/// The first row of each different picture among `rows`. Copies of one picture have equal rows.
pub(crate) fn distinct_rows(
    images: ArrayView2<f32>,
    rows: impl IntoIterator<Item = usize>,
) -> Vec<usize> {
    without_copies(images, rows).collect()
}

/// Does the same lazily, for a caller that needs only the first few rows.
fn without_copies(
    images: ArrayView2<f32>,
    rows: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = usize> {
    rows.into_iter().unique_by(move |&row| fingerprint(images.row(row)))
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

    let candidates = distinct.into_iter().chain(nearest_first);
    without_copies(images, candidates).take(FEWEST_AVERAGED).collect()
}

/// Whether there are enough different pictures in all for any mean to hide them.
pub(crate) fn has_enough_pictures(images: ArrayView2<f32>) -> bool {
    without_copies(images, 0..images.nrows()).take(FEWEST_AVERAGED).count() == FEWEST_AVERAGED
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
