//! A word's claim to a part of one answer's score.

use image_sets::{AREA_SIDE, Area, Edges};

use super::params::PARAMS;
use crate::explanation::{ConceptKind, Explanation};
use crate::grounding::Map;

/// A word of one answer about one picture.
pub(super) struct Claim {
    /// The picture's row.
    pub row: usize,
    pub head: usize,
    pub atom: usize,
    /// What the word adds to the logit of the class that was answered.
    pub contribution: f32,
    /// Where the word is, in the uncropped picture.
    pub area: Area,
}

impl Claim {
    /// Lists the words of an answer that have a map, and a contribution that `is_wanted`.
    pub fn all_of(row: usize, answer: &Explanation, is_wanted: impl Fn(f32) -> bool) -> Vec<Self> {
        let mut claims = Vec::new();
        for concept in &answer.concepts {
            if concept.kind == ConceptKind::Word
                && is_wanted(concept.contribution)
                && let Some(map) = concept.map.as_deref().and_then(Map::parse)
            {
                let contribution = concept.contribution;
                let head = answer.head();
                claims.push(Self { row, head, atom: concept.atom, contribution, area: map.area() });
            }
        }
        claims
    }

    /// Flags the patches that lie in the word's place. They tile the box with these `edges`, and
    /// there are `side` of them along each edge.
    pub fn patches(&self, edges: Edges, side: usize) -> Vec<bool> {
        let [left, top, right, bottom] = edges;

        let is_covered = |patch: usize| {
            let mut inside = 0;
            for row in sampled_cells(top, bottom, patch / side, side) {
                let columns = sampled_cells(left, right, patch % side, side);
                inside += columns.filter(|&column| self.area.contains(column, row)).count();
            }
            inside as f32 >= PARAMS.min_patch_cover * SAMPLES_PER_SIDE.pow(2) as f32
        };
        (0..side * side).map(is_covered).collect()
    }
}

/// A patch is sampled at this many points along each side.
const SAMPLES_PER_SIDE: usize = 8;

/// Along one axis, lists the cells of an area under evenly spaced points of one patch. The `side`
/// patches reach from `start` to `end`, as shares of the picture.
fn sampled_cells(start: f32, end: f32, patch: usize, side: usize) -> impl Iterator<Item = usize> {
    (0..SAMPLES_PER_SIDE).map(move |sample| {
        let in_patches = patch as f32 + (sample as f32 + 0.5) / SAMPLES_PER_SIDE as f32;
        let in_picture = start + (end - start) * in_patches / side as f32;
        (in_picture * AREA_SIDE as f32) as usize
    })
}

#[cfg(test)]
mod tests {
    use image_sets::WHOLE;

    use super::*;

    #[test]
    fn place_in_the_whole_picture_hides_the_patches_of_the_crop_that_lie_in_it() {
        let right_quarter = Area::from_fn(|column, _| 4 * column >= 3 * AREA_SIDE);
        let claim = Claim { row: 0, head: 0, atom: 0, contribution: 1.0, area: right_quarter };
        let first_row = |edges| claim.patches(edges, 4)[..4].to_vec();

        assert_eq!(first_row(WHOLE), [false, false, false, true]);
        assert_eq!(first_row([0.5, 0.0, 1.0, 0.5]), [false, false, true, true]);
        assert_eq!(first_row([0.0, 0.0, 0.5, 1.0]), [false; 4]);
    }
}
