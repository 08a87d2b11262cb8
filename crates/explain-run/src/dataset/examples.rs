//! Labelled embeddings, whatever they came from.

use std::collections::HashMap;
use std::sync::Arc;

use image_sets::{Picture, Tones};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::classes::Classes;
use super::copies::find_copies;
use super::groups::Grouping;
use explain_model::{Labels, Lesson, Projection, Signals};
use explain_numeric::select;
use crate::{Context, Result};

#[derive(Clone)]
pub struct Dataset {
    /// What the data is, in a sentence.
    pub description: String,
    pub classes: Classes,
    pub train: Examples,
    pub test: Examples,
    /// One row per class, for zero-shot.
    pub class_embeddings: Option<Array2<f32>>,
    pub skipped: Vec<SkippedImage>,
    pub tones: Tones,
    /// The groups of near-copies by name, if they have been looked for.
    pub copies: Option<Vec<Vec<String>>>,
    /// The groups that the data declares, with the names of the training pictures' alone.
    pub grouping: Option<Grouping>,
    /// Each test picture's fold, if they are the training pictures again.
    pub folds: Option<Vec<usize>>,
    /// Whether we drew the test pictures.
    pub is_drawn: bool,
    pub lessons: Arc<[Lesson]>,
    /// Present if a picture may have several. It then has a row for each.
    pub labels: Option<Labels>,
}

/// A picture that was left out of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SkippedImage {
    /// Its path.
    pub image: String,
    /// Why it could not be read.
    pub problem: String,
}

/// One split. Each list has an entry per picture, and a clone shares the large ones.
#[derive(Clone)]
pub struct Examples {
    pub signals: Signals,
    pub labels: Vec<usize>,
    /// Equal for pictures that must stay on one side of any split.
    pub groups: Vec<usize>,
    pub names: Arc<[String]>,
    /// Empty for ready embeddings that came without them.
    pub pictures: Arc<[Picture]>,
    /// A hash of each picture's file, or of each ready row.
    pub contents: Vec<u64>,
}

impl Examples {
    pub fn of_pictures(
        signals: Signals,
        labels: Vec<usize>,
        pictures: &[Picture],
        contents: Vec<u64>,
    ) -> Self {
        let names = pictures.iter().map(|picture| picture.name().into()).collect();
        Self {
            signals,
            groups: (0..labels.len()).collect(),
            labels,
            names,
            pictures: pictures.into(),
            contents,
        }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn rows_by_name(&self) -> HashMap<&str, usize> {
        self.names.iter().map(String::as_str).zip(0..).collect()
    }

    /// These rows, which must ascend.
    pub fn keep(self, rows: &[usize]) -> Self {
        Self {
            signals: self.signals.keep(rows),
            labels: select(&self.labels, rows),
            groups: select(&self.groups, rows),
            names: select(&self.names, rows).into(),
            pictures: rows.iter().filter_map(|&row| self.pictures.get(row).cloned()).collect(),
            contents: select(&self.contents, rows),
        }
    }

    pub fn joined(&self, other: &Self) -> Self {
        Self {
            signals: self.signals.joined(&other.signals),
            labels: [&*self.labels, &other.labels].concat(),
            groups: [&*self.groups, &other.groups].concat(),
            names: [&*self.names, &other.names].concat().into(),
            pictures: [&*self.pictures, &other.pictures].concat().into(),
            contents: [&*self.contents, &other.contents].concat(),
        }
    }

    pub fn subset(&self, rows: &[usize]) -> Self {
        if rows.len() == self.len() { self.clone() } else { self.clone().keep(rows) }
    }

    /// The part of each picture that is judged.
    pub fn crops(&self) -> Vec<Picture> {
        self.pictures
            .iter()
            .enumerate()
            .map(|(row, picture)| picture.cropped(self.signals.edges(row)))
            .collect()
    }

    /// As they were before any crop.
    pub fn whole(&self) -> Self {
        Self { signals: self.signals.whole().clone(), ..self.clone() }
    }

    pub fn projected(&self, projection: Option<&Projection>) -> Self {
        let signals = projection
            .map_or_else(|| self.signals.clone(), |projection| projection.apply(&self.signals));
        Self { signals, ..self.clone() }
    }
}

impl Dataset {
    /// As a model that ignores marks sees it. The prompts were not made for that, so zero-shot would lose unfairly.
    pub fn projected(&self, projection: Option<&Projection>) -> Self {
        let [train, test] = [&self.train, &self.test].map(|split| split.projected(projection));
        let class_embeddings = self.class_embeddings.clone().filter(|_| projection.is_none());
        Self { train, test, class_embeddings, ..self.clone() }
    }

    /// A hash of the pictures' contents, labels and splits.
    pub(super) fn digest(&self) -> u64 {
        let words = [&self.train, &self.test].into_iter().flat_map(|split| {
            split.labels.iter().map(|&label| label as u64).chain(split.contents.iter().copied())
        });
        xxhash_rust::xxh3::xxh3_64(&Vec::from_iter(words.flat_map(u64::to_le_bytes)))
    }

    /// A picture's split and row, when the training pictures are numbered first and then the test pictures.
    pub fn numbered(&self, number: usize) -> (&Examples, usize) {
        number.checked_sub(self.train.len()).map_or((&self.train, number), |row| (&self.test, row))
    }

    /// The groups of near-copies in both splits, by name.
    pub fn near_copies(&self, context: &Context) -> Result<Vec<Vec<String>>> {
        if let Some(known) = &self.copies {
            return Ok(known.clone());
        }
        let (all, step) = (self.pooled(), self.labels.as_ref().map_or(1, Labels::len));
        let Examples { signals, pictures, names, .. } =
            all.subset(&Vec::from_iter((0..all.len()).step_by(step)));
        let groups = find_copies(signals.whole().embeddings.view(), &pictures, context)?;
        Ok(groups.iter().map(|group| select(&names, group)).collect())
    }
}
