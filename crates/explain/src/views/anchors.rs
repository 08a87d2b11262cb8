//! The report's section on what anchoring made of each concept.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::thumbnail;
use crate::Run;

const LISTED_CONCEPTS: usize = 240;
const IMAGES_PER_CONCEPT: usize = 5;

#[derive(Serialize)]
pub(super) struct Section<'a> {
    concepts: Vec<Meaning<'a>>,
    /// By training row, since many concepts share a picture.
    pictures: BTreeMap<usize, String>,
}

#[derive(Serialize)]
struct Meaning<'a> {
    text: &'a str,
    degrees: f32,
    images: Vec<(usize, String)>,
}

pub(super) fn section(run: &Run) -> Option<Section<'_>> {
    if run.anchors.is_empty() {
        return None;
    }
    let (train, mut uses) = (&run.inputs.data.train, vec![0; run.anchors.len()]);
    run.outcomes
        .iter()
        .flat_map(|outcome| &outcome.code.entries)
        .for_each(|entry| uses[entry.atom] += 1);
    let mut atoms: Vec<usize> = (0..uses.len()).collect();
    atoms.sort_by_key(|&atom| Reverse(uses[atom]));
    let meaning = |atom: usize| Meaning {
        text: &run.model.concepts[atom],
        degrees: run.anchors[atom].degrees,
        images: run.anchors[atom]
            .images
            .iter()
            .take(IMAGES_PER_CONCEPT)
            .map(|&row| (row, train.name(row)))
            .collect(),
    };
    let concepts: Vec<Meaning> = atoms.into_iter().take(LISTED_CONCEPTS).map(meaning).collect();
    let rows: BTreeSet<usize> =
        concepts.iter().flat_map(|concept| &concept.images).map(|(row, _)| *row).collect();
    let pictures = rows
        .into_par_iter()
        .filter_map(|row| Some((row, thumbnail::data_url(train.picture(row)?, 80)?)));
    Some(Section { concepts, pictures: pictures.collect() })
}
