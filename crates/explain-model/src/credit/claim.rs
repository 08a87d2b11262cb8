//! A word's claim to a part of one answer's score.

use explain_base::{Progress, Result};
use image_sets::{AREA_SIDE, Area, Edges};
use itertools::Itertools;

use super::params::PARAMS;
use crate::explanation::{ConceptKind, Explanation};
use crate::grounding::Map;
use crate::model::Model;
use crate::signals::Signals;

/// A word of one answer about one picture.
pub(super) struct Claim {
    /// The picture's row.
    pub row: usize,
    pub head: usize,
    /// The class that the head answered, and that class's logit.
    pub class: usize,
    pub logit: f32,
    pub atom: usize,
    /// What the word adds to that logit.
    pub contribution: f32,
    /// Where the word is, in the uncropped picture.
    pub area: Area,
}

impl Claim {
    /// Lists the words of an answer that have a map, and a contribution that `is_wanted`.
    pub fn all_of(
        row: usize,
        answer: &Explanation,
        model: &Model,
        is_wanted: impl Fn(f32) -> bool,
    ) -> Vec<Self> {
        let head = answer.head();
        let class =
            model.heads.get(head).and_then(|head| model.class_named(head, &answer.prediction));
        let Some(class) = class else { return Vec::new() };

        let mut claims = Vec::new();
        for concept in &answer.concepts {
            if concept.kind == ConceptKind::Word
                && is_wanted(concept.contribution)
                && let Some(map) = concept.map.as_deref().and_then(Map::parse)
            {
                claims.push(Self {
                    row,
                    head,
                    class,
                    logit: answer.logit,
                    atom: concept.atom,
                    contribution: concept.contribution,
                    area: map.area(),
                });
            }
        }
        claims
    }

    /// Returns how far each claim's logit falls when the model judges the claim's row of `hidden`,
    /// which is cropped already.
    pub fn falls(
        claims: &[Self],
        hidden: Signals,
        model: &Model,
        progress: &Progress,
    ) -> Result<Vec<f32>> {
        let hidden = model.preprocessing.project(hidden);
        let mut falls = vec![0.0; claims.len()];

        // A claim concerns one head, so the others need not code its row.
        for (index, rows) in (0..claims.len()).into_group_map_by(|&row| claims[row].head) {
            let signals = hidden.clone().keep(&rows);
            let views = model.preprocessing.view_of_head(&signals, index, model.heads.len())?;

            // Filler is dropped here too, as it was from the code that gave the claim's logit.
            let codes = model.codebook.code(&views, Some(&model.heads), &|_| progress.go_on())?;

            let head = &model.heads[index];
            for (&row, code) in rows.iter().zip(&codes[index]) {
                let claim = &claims[row];
                falls[row] = claim.logit - head.logits(code)[head.position(claim.class)];
            }
        }
        Ok(falls)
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

    impl Claim {
        /// Makes a word's claim, for a test in which it does not matter what the answer was.
        pub fn of(atom: usize, contribution: f32, area: Area) -> Self {
            Self { row: 0, head: 0, class: 0, logit: 0.0, atom, contribution, area }
        }
    }

    #[test]
    fn place_in_the_whole_picture_hides_the_patches_of_the_crop_that_lie_in_it() {
        let right_quarter = Area::from_fn(|column, _| 4 * column >= 3 * AREA_SIDE);
        let claim = Claim::of(0, 1.0, right_quarter);
        let first_row = |edges| claim.patches(edges, 4)[..4].to_vec();

        assert_eq!(first_row(WHOLE), [false, false, false, true]);
        assert_eq!(first_row([0.5, 0.0, 1.0, 0.5]), [false, false, true, true]);
        assert_eq!(first_row([0.0, 0.0, 0.5, 1.0]), [false; 4]);
    }
}
