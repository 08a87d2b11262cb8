//! The report's section on what anchoring made of each concept.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::{Findings, thumbnail};
use crate::numeric::parallel;

const LISTED_CONCEPTS: usize = 240;
const IMAGES_PER_CONCEPT: usize = 5;

#[derive(Serialize)]
pub(super) struct Section<'a> {
    concepts: Vec<Meaning<'a>>,
    /// By number, since many concepts share a picture.
    pictures: BTreeMap<usize, String>,
}

#[derive(Serialize)]
struct Meaning<'a> {
    text: &'a str,
    degrees: f32,
    images: Vec<(usize, &'a str)>,
}

pub(super) fn section(run: Findings<'_>) -> Option<Section<'_>> {
    let anchors = &run.metrics.anchors;
    let (uses, mut numbers) = (run.tests.uses(run.model), HashMap::new());
    let is_anchored =
        |&atom: &usize| run.model.pattern(atom).is_none() && !anchors[atom].images.is_empty();
    let mut atoms: Vec<usize> = (0..anchors.len()).filter(is_anchored).collect();
    if atoms.is_empty() {
        return None;
    }
    atoms.sort_by_key(|&atom| Reverse(uses[atom]));
    let mut concepts = Vec::new();
    for anchor in atoms.into_iter().take(LISTED_CONCEPTS).map(|atom| &anchors[atom]) {
        let images = anchor.images.iter().take(IMAGES_PER_CONCEPT).map(|name| {
            let next = numbers.len();
            (*numbers.entry(name).or_insert(next), name.as_str())
        });
        concepts.push(Meaning {
            text: &anchor.text,
            degrees: anchor.degrees,
            images: images.collect(),
        });
    }
    let pictures = parallel::map(numbers, |(name, number)| {
        Some((number, thumbnail::data_url(run.pictures.get(name)?, 80)?))
    });
    Some(Section { concepts, pictures: pictures.into_iter().flatten().collect() })
}
