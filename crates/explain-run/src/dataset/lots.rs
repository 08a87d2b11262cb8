//! Keeps pictures that are chosen for labelling apart from those that are drawn to test on.
//!
//! A hash of each picture's file deals it into one of five lots. Labelling reserves one lot for
//! testing, and chooses training pictures from the other four. If it drew its test pictures from
//! whatever was left, it would have used up the hard ones, and would overrate the model.
//!
//! The pattern also tells a run that a table's training pictures were chosen. The table needs no
//! marker for that, which a spreadsheet, a script or a copy could lose.

use explain_base::{Progress, Result};
use image_sets::{Picture, Tones};

use super::listing::content_hashes;

/// The number of lots. One picture in this many is for testing.
pub(crate) const LOT_COUNT: usize = 5;

struct LotParams {
    /// Users may move or add some rows by hand. This share of the test rows may thus lie outside
    /// the reserved lot, and a fifth as many of the training rows inside it.
    edited_share: f64,
    /// A table counts as split by lot if that makes its rows this many times likelier.
    min_ratio: f64,
    /// The same for only its last rows, which may have been added to an earlier table. The bar is
    /// higher, since any number of rows is tried. About one other table in 1,000 passes either.
    min_ratio_of_last_rows: f64,
}

const PARAMS: LotParams =
    LotParams { edited_share: 0.05, min_ratio: 1e4, min_ratio_of_last_rows: 1e5 };

/// A labelled picture, as far as the lots are concerned.
#[derive(Clone, Copy)]
pub(crate) struct Dealt {
    pub lot: usize,
    pub is_test: bool,
}

/// Returns each picture's lot. `contents` has the hashes of the pictures as read with `tones`.
pub(crate) fn lots_of(
    pictures: &[Picture],
    contents: &[u64],
    tones: Tones,
    progress: &Progress,
) -> Result<Vec<usize>> {
    let lot = |content: &u64| (content % LOT_COUNT as u64) as usize;
    if tones == Tones::default() {
        return Ok(contents.iter().map(lot).collect());
    }

    // The tones enter a file's hash, and they depend on which other pictures are read with it.
    let plain = Vec::from_iter(pictures.iter().map(|it| it.clone().with_tones(Tones::default())));
    Ok(content_hashes(&plain, &progress.silent())?.iter().map(lot).collect())
}

/// Returns the lot that was most likely reserved for testing. Of equals, it is `preferred`.
pub(crate) fn likeliest_lot(pictures: &[Dealt], preferred: usize) -> usize {
    // Until there is a test row, a few training rows must not overrule the seed.
    let has_tests = pictures.iter().any(|picture| picture.is_test);
    if !has_tests && pictures.last().is_none_or(|picture| picture.lot != preferred) {
        return preferred;
    }

    // Rows that were in the table before labelling began must not outweigh those that it added.
    let evidence =
        |lot| evidence_of_last_rows(pictures, lot).max(log_likelihood_ratio(pictures, lot));
    let lots = (1..=LOT_COUNT).map(|step| (preferred + step) % LOT_COUNT);
    lots.max_by(|&a, &b| evidence(a).total_cmp(&evidence(b))).unwrap_or(preferred)
}

/// Whether one lot was reserved for testing, so that some training pictures were chosen. The
/// pictures of each split must be in the table's order.
pub(super) fn was_split_by_lot(pictures: &[Dealt]) -> bool {
    (0..LOT_COUNT).any(|lot| {
        log_likelihood_ratio(pictures, lot) > PARAMS.min_ratio.ln()
            || evidence_of_last_rows(pictures, lot) > PARAMS.min_ratio_of_last_rows.ln()
    })
}

fn evidence_of_last_rows(pictures: &[Dealt], reserved: usize) -> f64 {
    best_of_last_rows(pictures, false, reserved) + best_of_last_rows(pictures, true, reserved)
}

/// The strongest evidence that any number of a split's last rows give.
fn best_of_last_rows(pictures: &[Dealt], is_test: bool, reserved: usize) -> f64 {
    let mut sum = 0.0;
    let mut best = 0.0_f64;
    for &picture in pictures.iter().rev().filter(|picture| picture.is_test == is_test) {
        sum += log_likelihood_ratio(&[picture], reserved);
        best = best.max(sum);
    }
    best
}

/// Weighs that `reserved` is the lot for testing, against a split that ignores the lots.
fn log_likelihood_ratio(pictures: &[Dealt], reserved: usize) -> f64 {
    let by_chance = 1.0 / LOT_COUNT as f64;
    let mut sum = 0.0;

    for picture in pictures {
        let edited = PARAMS.edited_share;
        let in_lot = if picture.is_test { 1.0 - edited } else { edited * by_chance };
        let ratio = if picture.lot == reserved {
            in_lot / by_chance
        } else {
            (1.0 - in_lot) / (1.0 - by_chance)
        };
        sum += ratio.ln();
    }
    sum
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    /// Every fifth picture is a test picture from lot 2, and the others are from the other lots.
    fn labelled(count: usize) -> Vec<Dealt> {
        let picture = |row| Dealt { lot: (row + 3) % 5, is_test: row % 5 == 4 };
        (0..count).map(picture).collect()
    }

    #[test]
    fn split_by_lot_is_recognised_even_after_some_edits() {
        assert!(was_split_by_lot(&labelled(20)));

        let mut edited = labelled(100);
        edited.iter_mut().take(8).for_each(|picture| picture.is_test = !picture.is_test);
        assert!(was_split_by_lot(&edited));
        assert_eq!(likeliest_lot(&edited, 0), 2);
        assert_eq!(likeliest_lot(&[], 3), 3);
    }

    #[test]
    fn rows_that_were_added_to_another_table_are_recognised() {
        let earlier = (0..500).map(|row| Dealt { lot: row % 5, is_test: row < 100 });
        let mut table = Vec::from_iter(earlier);
        assert!(!was_split_by_lot(&table));

        table.extend(labelled(30));
        assert!(was_split_by_lot(&table));
    }

    #[test]
    fn other_splits_are_not_taken_for_one() {
        let mut rng = explain_numeric::rng(0, "lots");
        let mut is_mistaken = |count: usize| {
            let picture = |row| Dealt { lot: rng.random_range(0..5), is_test: row % 5 == 4 };
            was_split_by_lot(&Vec::from_iter((0..count).map(picture)))
        };
        assert!((0..2000).filter(|trial| is_mistaken(10 + trial % 200)).count() <= 4);
    }
}
