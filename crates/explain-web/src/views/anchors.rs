//! The report's section on what anchoring made of each concept.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use image_sets::WHOLE;
use minijinja::{Value, context};

use crate::Run;
use crate::numeric::parallel;
use crate::run::thumbnail;

const LISTED_CONCEPTS: usize = 240;
const IMAGES_PER_CONCEPT: usize = 5;

/// The pictures go by number, since many concepts share one.
pub(super) fn section(run: &Run) -> Option<Value> {
    let (anchors, uses, mut numbers) =
        (&run.metrics.provenance.anchors, run.uses(), HashMap::new());
    let mut atoms = Vec::from_iter(0..anchors.len().min(run.model.words().len()));
    atoms.retain(|&atom| !anchors[atom].images.is_empty());
    atoms.sort_by_key(|&atom| Reverse(uses[atom]));
    let mut concepts = Vec::new();
    for anchor in atoms.into_iter().take(LISTED_CONCEPTS).map(|atom| &anchors[atom]) {
        let images = Vec::from_iter(anchor.images.iter().take(IMAGES_PER_CONCEPT).map(|name| {
            let next = numbers.len();
            (*numbers.entry(name).or_insert(next), name)
        }));
        concepts.push(context! { text => anchor.text, degrees => anchor.degrees, images });
    }
    let boxes = run.training_boxes();
    let draw = |(name, number): (&String, usize)| {
        Some((
            number,
            thumbnail::data_url(&run.pictures.get(name)?.cropped(boxes(name)), WHOLE, 80)?,
        ))
    };
    let pictures = BTreeMap::from_iter(parallel::map(numbers, draw).into_iter().flatten());
    (!concepts.is_empty()).then(|| context! { concepts, pictures })
}
