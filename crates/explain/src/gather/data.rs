//! Labelled embeddings, whatever they came from.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image_sets::Picture;
use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::cached_encoder::CachedEncoder;
use super::classes::Classes;
use super::copies::find_copies;
use super::regions::{SelectedRegions, embed_all};
use crate::model::{Blind, ClearedRegions, RegionSource, Settings, Signals, Training};
use crate::numeric::rows::fingerprint;
use crate::numeric::sampling::{rng, select, stratified};
use crate::{Context, Error, Unusable};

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
    /// The value of white in pictures of over 8 bits, unless it is their type's own.
    pub white: Option<u32>,
    /// What has been taken out of both splits.
    pub blind: Option<Blind>,
    /// The groups of near-copies by name, if they have been looked for.
    pub copies: Option<Vec<Vec<String>>>,
}

/// A picture that was left out of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SkippedImage {
    /// Its path.
    pub image: String,
    /// Why it could not be read.
    pub problem: String,
}

/// One split: unit-norm embeddings with their labels.
#[derive(Clone)]
pub(crate) struct Examples {
    pub embeddings: Array2<f32>,
    pub labels: Vec<usize>,
    pub origin: Origin,
    /// A hash of each picture's file, or of each ready row.
    pub contents: Vec<u64>,
    pub regions: Option<Arc<dyn RegionSource>>,
}

#[derive(Clone)]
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
        self.pictures().get(index)
    }

    /// A picture per row, or none.
    pub(crate) fn pictures(&self) -> &[Picture] {
        match &self.origin {
            Origin::Pictures(pictures) => pictures,
            Origin::Rows(..) => &[],
        }
    }

    pub(crate) fn rows_by_name(&self) -> HashMap<String, usize> {
        (0..self.labels.len()).map(|row| (self.name(row), row)).collect()
    }

    pub(crate) fn regions(&self) -> Result<&dyn RegionSource, Error> {
        Ok(self.regions.as_deref().ok_or(Unusable::NoMarks)?)
    }

    /// With pictures and regions, which are embedded now if the run did without, and the encoder that can paint on them.
    pub(crate) fn with_regions<'e>(
        &self,
        encoder: Option<&'e CachedEncoder>,
    ) -> Result<(Self, &'e CachedEncoder), Error> {
        let encoder = encoder
            .filter(|own| own.checkpoint().has_regions() && !self.pictures().is_empty())
            .ok_or(Unusable::NoMarks)?;
        let regions = match &self.regions {
            Some(regions) => Some(regions.clone()),
            None => embed_all(encoder, self.pictures(), true)?.1,
        };
        Ok((Self { regions, ..self.clone() }, encoder))
    }

    pub(crate) fn cleared(&self, blind: &Blind) -> Self {
        Self {
            embeddings: blind.clear(self.embeddings.view()),
            regions: self
                .regions
                .clone()
                .map(|all| Arc::new(ClearedRegions(blind.clone(), all)) as _),
            labels: self.labels.clone(),
            origin: self.origin.clone(),
            contents: self.contents.clone(),
        }
    }

    pub(crate) fn signals(&self) -> Signals<'_> {
        Signals { regions: self.regions.as_deref(), ..self.embeddings.view().into() }
    }

    pub(crate) fn training<'a>(
        &'a self,
        classes: usize,
        settings: Settings,
        context: &'a Context,
    ) -> Training<'a> {
        Training {
            pictures: self.signals(),
            labels: &self.labels,
            classes,
            settings,
            holds_back: false,
            context,
        }
    }

    pub(crate) fn subset(&self, rows: &[usize]) -> Self {
        let origin = match &self.origin {
            Origin::Pictures(pictures) => Origin::Pictures(select(pictures, rows)),
            Origin::Rows(file, own) => Origin::Rows(file.clone(), select(own, rows)),
        };
        Self {
            embeddings: self.embeddings.select(Axis(0), rows),
            labels: select(&self.labels, rows),
            origin,
            contents: select(&self.contents, rows),
            regions: self
                .regions
                .clone()
                .map(|all| Arc::new(SelectedRegions(all, rows.to_vec())) as _),
        }
    }
}

impl Data {
    /// A hash of the pictures' contents, labels and splits.
    pub(super) fn digest(&self) -> u64 {
        let split = |own: &Examples| {
            Vec::from_iter(
                own.labels
                    .iter()
                    .map(|&label| label as u64)
                    .chain(own.contents.iter().copied())
                    .flat_map(u64::to_le_bytes),
            )
        };
        xxhash_rust::xxh3::xxh3_64(&[split(&self.train), split(&self.test)].concat())
    }

    /// A picture's split and row, when the training pictures are numbered first and then the test pictures.
    pub(crate) fn numbered(&self, number: usize) -> (&Examples, usize) {
        number
            .checked_sub(self.train.labels.len())
            .map_or((&self.train, number), |row| (&self.test, row))
    }

    /// The groups of near-copies in both splits, by name.
    pub(crate) fn near_copies(&self, context: &Context) -> Result<Vec<Vec<String>>, Error> {
        if let Some(groups) = &self.copies {
            return Ok(groups.clone());
        }
        let Self { train, test, .. } = self;
        let embeddings = ndarray::concatenate![Axis(0), train.embeddings, test.embeddings];
        let mut pictures = [train.pictures(), test.pictures()].concat();
        if pictures.len() < embeddings.nrows() {
            pictures.clear();
        }
        let name = |number| {
            let (split, row) = self.numbered(number);
            split.name(row)
        };
        Ok(names_of(&find_copies(embeddings.view(), &pictures, context)?, name))
    }

    /// The pictures that have a near-copy in training.
    fn leaked(&self) -> HashSet<&String> {
        let Some(groups) = &self.copies else { return HashSet::new() };
        let trained = self.train.rows_by_name();
        groups
            .iter()
            .filter(|group| group.iter().any(|name| trained.contains_key(name)))
            .flatten()
            .collect()
    }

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
        let leaked = self.leaked();
        let is_copy = |&row: &usize| {
            trained.contains_key(&fingerprint(self.test.embeddings.row(row)))
                || leaked.contains(&self.test.name(row))
        };
        let copies: Vec<_> =
            (0..self.test.labels.len()).filter(is_copy).map(|row| self.test.name(row)).collect();
        if !copies.is_empty() {
            cautions.push(format!("some test images are also training images, or near-copies of them, which flatters the accuracy; remove them from one side: {}", some_of(&copies)));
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

pub(super) fn names_of(groups: &[Vec<usize>], name: impl Fn(usize) -> String) -> Vec<Vec<String>> {
    groups.iter().map(|group| group.iter().map(|&row| name(row)).collect()).collect()
}

/// The first few, and how many more there are.
pub(crate) fn some_of(items: &[String]) -> String {
    match items.split_at_checked(5) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => items.join(", "),
    }
}

pub(super) fn warn_of_left_out(paths: &[PathBuf], context: &Context) {
    if !paths.is_empty() {
        let paths = Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
        context.warn(&format!(
            "these are not pictures in a class's folder, and are left out: {}",
            some_of(&paths)
        ));
    }
}

/// A path that `Config::check` has required.
pub(super) fn given(path: &Option<PathBuf>) -> &Path {
    path.as_deref().unwrap_or(Path::new(""))
}

pub(super) fn limited(labels: &[usize], limit: Option<usize>, seed: u64) -> Vec<usize> {
    stratified(labels, limit.unwrap_or(usize::MAX), &mut rng(seed, "limit"))
}
