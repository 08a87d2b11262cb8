//! Merges the candidates that one mark gives rise to, so that the audit reports each mark once.

use std::collections::HashMap;

use explain_numeric::{quantile, share, steps};

use super::findings::{FoundMark, MarkSighting};
use super::locating::LocatedMark;

/// The thresholds by which two candidates are taken for parts of one mark.
struct PartParams {
    /// The two must appear together in this share of the pictures of the commoner one.
    min_shared_pictures: f64,
    /// Their positions are compared in at most this many pictures, to save time.
    max_compared_pictures: usize,
    /// They touch in a picture if two of their cells are at most this many steps apart.
    max_touching_steps: usize,
    /// They must touch in more than this share of the compared pictures.
    min_touching_share: f64,
    /// The interquartile range of the offset between them must be below this many cells on each
    /// axis. A sticker and the cardboard under it touch too, but their offset varies.
    max_offset_spread: f32,
    /// The edges of two fixed marks' boxes may differ by this share of the picture.
    max_box_difference: f32,
}

const PARAMS: PartParams = PartParams {
    min_shared_pictures: 2.0 / 3.0,
    max_compared_pictures: 60,
    max_touching_steps: 2,
    min_touching_share: 0.75,
    max_offset_spread: 2.5,
    max_box_difference: 0.05,
};

/// Joins the parts of one mark, such as the words of a stamp, into the first of them.
pub(super) fn with_parts_joined(located: Vec<LocatedMark>) -> Vec<LocatedMark> {
    let mut joined: Vec<LocatedMark> = Vec::new();

    for part in located {
        match joined.iter_mut().find(|whole| are_parts_of_one_mark(&whole.mark, &part.mark)) {
            Some(whole) => add_cells(&mut whole.mark, &part.mark),
            None => joined.push(part),
        }
    }
    joined
}

/// Adds the cells of `part` to the maps of `whole`, in the pictures that show both.
fn add_cells(whole: &mut FoundMark, part: &FoundMark) {
    let part_sightings = sightings_by_picture(part);

    for (image, sighting) in whole.images.iter().zip(&mut whole.places) {
        if let Some(other) = part_sightings.get(image) {
            let digits = sighting.map.chars().zip(other.map.chars());
            sighting.map = digits.map(|(own, added)| own.max(added)).collect();
        }
    }
}

fn sightings_by_picture(mark: &FoundMark) -> HashMap<&String, &MarkSighting> {
    mark.images.iter().zip(&mark.places).collect()
}

/// Where two candidates are in a picture that shows both.
struct SightingPair<'a> {
    first: &'a MarkSighting,
    second: &'a MarkSighting,
}

/// Returns whether two candidates appear in the same pictures, touch there, and keep their
/// positions relative to each other.
fn are_parts_of_one_mark(a: &FoundMark, b: &FoundMark) -> bool {
    let mut pairs = shared_sightings(a, b);
    let most_pictures = a.images.len().max(b.images.len());
    let min_shared = PARAMS.min_shared_pictures * most_pictures as f64;
    if pairs.is_empty() || (pairs.len() as f64) < min_shared {
        return false;
    }

    pairs.truncate(PARAMS.max_compared_pictures);
    let grid_side = pairs[0].first.map.len().isqrt();

    let touching_share = share(pairs.iter().map(|pair| are_touching(pair, grid_side)));
    touching_share > PARAMS.min_touching_share
        && has_steady_offset(&pairs, 0, grid_side)
        && has_steady_offset(&pairs, 1, grid_side)
}

/// Returns a pair for each picture that shows both candidates, in the order of `a`'s pictures.
fn shared_sightings<'a>(a: &'a FoundMark, b: &'a FoundMark) -> Vec<SightingPair<'a>> {
    let sightings_of_b = sightings_by_picture(b);

    let mut pairs = Vec::new();
    for (image, first) in a.images.iter().zip(&a.places) {
        if let Some(&second) = sightings_of_b.get(image) {
            pairs.push(SightingPair { first, second });
        }
    }
    pairs
}

fn are_touching(pair: &SightingPair, grid_side: usize) -> bool {
    let second_cells = marked_cells(pair.second);
    let is_near_second = |cell: usize| {
        second_cells.iter().any(|&other| steps(cell, other, grid_side) <= PARAMS.max_touching_steps)
    };
    marked_cells(pair.first).into_iter().any(is_near_second)
}

fn marked_cells(sighting: &MarkSighting) -> Vec<usize> {
    sighting.map.match_indices('9').map(|(cell, _)| cell).collect()
}

/// Returns whether the offset between two candidates varies little on an axis: 0 for x, 1 for y.
fn has_steady_offset(pairs: &[SightingPair], axis: usize, grid_side: usize) -> bool {
    let offsets: Vec<f32> =
        pairs.iter().map(|pair| pair.first.point[axis] - pair.second.point[axis]).collect();

    let spread = quantile(offsets.clone(), 0.75) - quantile(offsets, 0.25);
    spread * (grid_side as f32) < PARAMS.max_offset_spread
}

/// Drops the candidates that only echo another, or that turn out to be parts of one fixed mark.
///
/// The encoder spreads information about a mark to empty patches elsewhere in the picture, so those
/// patches become a candidate of their own: an echo. `shown[a][b]` is whether candidate `b` is
/// detected in pictures on which candidate `a` has been pasted.
pub(super) fn without_echoes(located: Vec<LocatedMark>, shown: &[Vec<bool>]) -> Vec<KeptMark> {
    // The likeliest real marks come first: those that could be lifted as they are, then those that
    // are detected once they themselves are pasted, and among those the ones with more detail.
    let mut order: Vec<usize> =
        (0..located.len()).filter(|&index| !located[index].mark.images.is_empty()).collect();
    order.sort_by(|&a, &b| {
        let signs = |index: usize| (located[index].mark.is_identical, shown[index][index]);
        signs(b).cmp(&signs(a)).then(located[b].detail.total_cmp(&located[a].detail))
    });

    let mut kept: Vec<KeptMark> = Vec::new();
    for index in order {
        let mark = &located[index].mark;
        let source = kept.iter_mut().find(|source| {
            let is_part = is_echo(index, source.index, shown) || have_one_box(&source.mark, mark);
            source.mark.class == mark.class && is_part
        });

        match source {
            Some(source) => source.mark.gap = source.mark.gap.max(mark.gap),
            None => kept.push(KeptMark { index, mark: mark.clone() }),
        }
    }
    kept
}

/// Whichever part of a fixed mark a candidate is, the whole mark is lifted, and so fills one box.
fn have_one_box(a: &FoundMark, b: &FoundMark) -> bool {
    let Some((a, b)) = a.edges.zip(b.edges) else { return false };
    a.iter().zip(b).all(|(a, b)| (a - b).abs() <= PARAMS.max_box_difference)
}

/// A candidate that echoes no other, with its index among all the candidates.
pub(super) struct KeptMark {
    pub index: usize,
    pub mark: FoundMark,
}

/// Returns whether pasting `source` makes `candidate` appear, which is no mark in its own right.
fn is_echo(candidate: usize, source: usize, shown: &[Vec<bool>]) -> bool {
    // A separate mark is detected when it is pasted, and does not make the source appear.
    let is_separate = shown[candidate][candidate] && !shown[candidate][source];
    shown[source][candidate] && !is_separate
}
