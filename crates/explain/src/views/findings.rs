//! What the views of a whole run are drawn from.

use std::collections::HashMap;

use image_sets::Picture;

use crate::judge::{Outcome, Predictions};
use crate::{ConceptContribution, ConceptKind, Config, Explanation, Metrics, Model};

pub(crate) type PicturesByName = HashMap<String, Picture>;

#[derive(Clone, Copy)]
pub(crate) struct Findings<'a> {
    /// What the data is, in a sentence.
    pub description: &'a str,
    pub config: &'a Config,
    pub model: &'a Model,
    pub metrics: &'a Metrics,
    pub tests: &'a Predictions,
    pub pictures: &'a PicturesByName,
}

/// Orders test images so that each class shows its first, then each its second, and so on.
pub(crate) fn take_turns(images: &mut [usize], outcomes: &[Outcome]) {
    let mut seen = std::collections::HashMap::new();
    let turn = |&image: &usize| {
        (*seen.entry(outcomes[image].label).and_modify(|count| *count += 1).or_insert(0), image)
    };
    let mut turns: Vec<(usize, usize)> = images.iter().map(turn).collect();
    turns.sort_unstable();
    images.iter_mut().zip(turns).for_each(|(place, (_, image))| *place = image);
}

/// For each of an explanation's concepts, its example pictures as `data:` addresses. A word has none.
pub(crate) fn examples_for<'m>(model: &'m Model, why: &Explanation) -> Vec<&'m [String]> {
    let texts = &model.concepts[model.words().len()..];
    let examples = |concept: &ConceptContribution| {
        let place = texts
            .iter()
            .position(|text| concept.kind == ConceptKind::Pattern && *text == concept.text);
        place.map_or(&[][..], |place| &model.patterns[place].thumbnails)
    };
    why.concepts.iter().map(examples).collect()
}
