//! Prepares the report's section on anchoring, which moves each word toward the training pictures
//! that match it best.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use explain_numeric::parallel;
use explain_pixels::thumbnail;
use explain_run::{ConceptAnchor, Run};
use image_sets::WHOLE;
use itertools::Itertools;
use minijinja::{Value, context};

const MAX_WORDS: usize = 240;
const PICTURES_PER_WORD: usize = 5;
const PICTURE_SIDE: u32 = 80;

/// Lists the anchored words, if there are any, with the pictures that each word moved toward.
///
/// Many words share a picture. So each picture is drawn once, and the words refer to it by number.
pub(super) fn section(run: &Run) -> Option<Value> {
    let mut numbers: HashMap<&str, usize> = HashMap::new();
    let mut words = Vec::new();

    for anchor in most_used_anchors(run) {
        let mut images = Vec::new();
        for name in anchor.images.iter().take(PICTURES_PER_WORD) {
            let next_number = numbers.len();
            let number = *numbers.entry(name).or_insert(next_number);
            images.push(context! { number, name });
        }
        words.push(context! { text => anchor.text, degrees => anchor.degrees, images });
    }

    if words.is_empty() {
        return None;
    }
    Some(context! { words, pictures => draw_all(run, numbers) })
}

/// Returns the anchors of those words that have any pictures, with the most used word first.
fn most_used_anchors(run: &Run) -> Vec<&ConceptAnchor> {
    let uses = run.uses();
    let of_words = run.metrics.provenance.anchors.iter().take(run.model.words().len());

    let mut anchors = of_words.zip(uses).collect_vec();
    anchors.retain(|(anchor, _)| !anchor.images.is_empty());
    anchors.sort_by_key(|&(_, uses)| Reverse(uses));

    anchors.into_iter().take(MAX_WORDS).map(|(anchor, _)| anchor).collect()
}

/// Draws the named training pictures as the model saw them, and returns each under its number.
fn draw_all(run: &Run, numbers: HashMap<&str, usize>) -> BTreeMap<usize, String> {
    let box_of = run.training_boxes();

    let drawn = parallel::map(numbers, |(name, number)| {
        let picture = run.pictures.get(name)?.cropped(box_of(name));
        Some((number, thumbnail::data_url(&picture, WHOLE, PICTURE_SIDE)?))
    });
    drawn.into_iter().flatten().collect()
}
