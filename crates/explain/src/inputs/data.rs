//! Labelled embeddings, whatever they came from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use image_sets::Picture;
use ndarray::{Array2, ArrayView1, Axis};

use super::Classes;
use crate::sampling::{pick, rng, stratified};
use crate::{Context, SkippedImage};

/// A class with fewer training images is learned poorly.
const FEW_IMAGES: usize = 5;

pub(crate) struct Data {
    /// What the data is, in a sentence.
    pub description: String,
    pub classes: Classes,
    pub train: Examples,
    pub test: Examples,
    /// One row per class, for zero-shot.
    pub class_embeddings: Option<Array2<f32>>,
    pub skipped: Vec<SkippedImage>,
}

/// One split: unit-norm embeddings with their labels.
pub(crate) struct Examples {
    pub embeddings: Array2<f32>,
    pub labels: Vec<usize>,
    pub origin: Origin,
}

pub(crate) enum Origin {
    Pictures(Vec<Picture>),
    /// Rows of an array file, by the file's name.
    Rows(String, Vec<usize>),
}

impl Examples {
    pub(crate) fn name(&self, index: usize) -> String {
        match &self.origin {
            Origin::Pictures(pictures) => pictures[index].name().to_owned(),
            Origin::Rows(file, rows) => format!("{file}#{}", rows[index]),
        }
    }

    pub(crate) fn picture(&self, index: usize) -> Option<&Picture> {
        match &self.origin {
            Origin::Pictures(pictures) => pictures.get(index),
            Origin::Rows(..) => None,
        }
    }

    pub(crate) fn subset(&self, rows: &[usize]) -> Self {
        let origin = match &self.origin {
            Origin::Pictures(pictures) => Origin::Pictures(pick(pictures, rows)),
            Origin::Rows(file, own) => Origin::Rows(file.clone(), pick(own, rows)),
        };
        Self {
            embeddings: self.embeddings.select(Axis(0), rows),
            labels: pick(&self.labels, rows),
            origin,
        }
    }
}

impl Data {
    /// Warns of what makes the accuracy misleading, and returns the warnings.
    pub(crate) fn cautions(&self, context: &Context) -> Vec<String> {
        let mut cautions = Vec::new();
        let (mut trained, mut disputed) = (HashMap::new(), Vec::new());
        for (row, label) in self.train.labels.iter().enumerate() {
            if *trained.entry(fingerprint(self.train.embeddings.row(row))).or_insert(label) != label
            {
                disputed.push(self.train.name(row));
            }
        }
        if !disputed.is_empty() {
            cautions.push(format!(
                "some training images are also in another class; keep each in one: {}",
                some_of(&disputed)
            ));
        }
        let is_copy =
            |&row: &usize| trained.contains_key(&fingerprint(self.test.embeddings.row(row)));
        let copies: Vec<_> =
            (0..self.test.labels.len()).filter(is_copy).map(|row| self.test.name(row)).collect();
        if !copies.is_empty() {
            cautions.push(format!("some test images are also training images, which flatters the accuracy; remove them from one side: {}", some_of(&copies)));
        }
        let mut counts = vec![0; self.classes.names.len()];
        self.train.labels.iter().for_each(|&label| counts[label] += 1);
        let tiny = self.classes.names.iter().zip(counts).filter(|(_, count)| *count < FEW_IMAGES);
        let tiny: Vec<_> = tiny.map(|(class, count)| format!("{class} ({count})")).collect();
        if !tiny.is_empty() {
            cautions.push(format!("some classes have fewer than {FEW_IMAGES} training images, and are learned poorly; add more to {}", some_of(&tiny)));
        }
        cautions.iter().for_each(|caution| context.warn(caution));
        cautions
    }
}

/// Equal pixels give equal embeddings, whatever their file's name or format.
pub(super) fn fingerprint(embedding: ArrayView1<f32>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(
        embedding.as_standard_layout().as_slice().unwrap_or_default(),
    ))
}

/// The first few, and how many more there are.
pub(super) fn some_of(items: &[String]) -> String {
    match items.split_at_checked(5) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => items.join(", "),
    }
}

/// A path that `Config::check` has required.
pub(super) fn given(path: &Option<PathBuf>) -> &Path {
    path.as_deref().unwrap_or(Path::new(""))
}

pub(super) fn limited(labels: &[usize], limit: Option<usize>, seed: u64) -> Vec<usize> {
    stratified(labels, limit.unwrap_or(usize::MAX), &mut rng(seed, "limit"))
}
