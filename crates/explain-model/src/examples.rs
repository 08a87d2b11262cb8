//! Labelled pictures, whatever they came from.

use std::collections::HashMap;
use std::sync::Arc;

use explain_numeric::{fingerprint, parallel, select};
use image_sets::Picture;

use crate::projection::Projection;
use crate::signals::Signals;
use crate::truth::Truth;

/// Pictures to learn from or to test on. Each field has one row per picture, and a clone shares the
/// large ones.
#[derive(Clone)]
pub struct Examples {
    /// What the encoder made of the pictures.
    pub signals: Signals,
    /// Their true classes.
    pub truth: Truth,
    /// A number that is equal for pictures that must stay on one side of any split, such as those
    /// of one patient.
    pub groups: Vec<usize>,
    /// The names by which fixes, lessons and results refer to the pictures.
    pub names: Arc<[String]>,
    /// The pictures themselves. This is empty for embeddings that came without them.
    pub pictures: Arc<[Picture]>,
    /// A hash of each picture's file, or of its embedding if only that was given.
    pub contents: Vec<u64>,
}

impl Examples {
    /// Makes examples that are named by their pictures, each in a group of its own.
    pub fn of_pictures(
        signals: Signals,
        truth: Truth,
        pictures: &[Picture],
        contents: Vec<u64>,
    ) -> Self {
        let names = pictures.iter().map(|picture| picture.name().into()).collect();
        let groups = (0..truth.len()).collect();
        Self { signals, truth, groups, names, pictures: pictures.into(), contents }
    }

    /// The number of pictures.
    pub fn len(&self) -> usize {
        self.truth.len()
    }

    /// Whether there is no picture.
    pub fn is_empty(&self) -> bool {
        self.truth.is_empty()
    }

    /// Maps each picture's name to its row.
    pub fn rows_by_name(&self) -> HashMap<&str, usize> {
        self.names.iter().map(String::as_str).zip(0..).collect()
    }

    /// Keeps only these rows, in this order. No row may be named twice.
    pub fn keep(self, rows: &[usize]) -> Self {
        Self {
            signals: self.signals.keep(rows),
            truth: self.truth.select(rows),
            groups: select(&self.groups, rows),
            names: select(&self.names, rows).into(),
            pictures: rows.iter().filter_map(|&row| self.pictures.get(row).cloned()).collect(),
            contents: select(&self.contents, rows),
        }
    }

    /// Returns a copy of these rows, which must ascend.
    pub fn subset(&self, rows: &[usize]) -> Self {
        if rows.len() == self.len() { self.clone() } else { self.clone().keep(rows) }
    }

    /// The rows in an order that depends only on the pictures' embeddings and classes.
    ///
    /// A fit takes its examples in this order before it makes any random choice. The same pictures
    /// thus give the same model, whatever their files are called and however they were listed.
    pub fn canonical_order(&self) -> Vec<usize> {
        let embeddings = &self.signals.whole().embeddings;
        let prints = parallel::map(embeddings.outer_iter(), fingerprint);
        self.truth.rows_ordered_by(&prints)
    }

    /// The same examples in their [canonical order](Self::canonical_order).
    pub fn in_canonical_order(self) -> Self {
        let order = self.canonical_order();
        if order.is_sorted() { self } else { self.keep(&order) }
    }

    /// These rows, followed by those of `other`. Neither may be cropped.
    pub fn joined(&self, other: &Self) -> Self {
        Self {
            signals: self.signals.joined(&other.signals),
            truth: self.truth.joined(&other.truth),
            groups: [&*self.groups, &other.groups].concat(),
            names: [&*self.names, &other.names].concat().into(),
            pictures: [&*self.pictures, &other.pictures].concat().into(),
            contents: [&*self.contents, &other.contents].concat(),
        }
    }

    /// The part of each picture that is judged.
    pub fn crops(&self) -> Vec<Picture> {
        let pictures = self.pictures.iter().enumerate();
        pictures.map(|(row, picture)| picture.cropped(self.signals.edges(row))).collect()
    }

    /// The same examples with other signals.
    pub fn with_signals(&self, signals: Signals) -> Self {
        Self { signals, ..self.clone() }
    }

    /// The same examples as they were before any crop.
    pub fn whole(&self) -> Self {
        self.with_signals(self.signals.whole().clone())
    }

    /// The same examples with the marks that a projection ignores taken out.
    pub fn projected(&self, projection: Option<&Projection>) -> Self {
        match projection {
            Some(projection) => self.with_signals(projection.apply(&self.signals)),
            None => self.clone(),
        }
    }
}
