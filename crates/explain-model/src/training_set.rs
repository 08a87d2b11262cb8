//! What a method learns from.

use std::collections::HashMap;

use ndarray::Array1;

use super::{Calibration, Settings, Signals};
use crate::Progress;
use explain_numeric::Splitter;

/// Labelled pictures, and how to learn from them.
#[derive(Clone, Copy)]
pub struct TrainingSet<'a> {
    pub signals: &'a Signals,
    pub names: &'a [String],
    pub labels: &'a [usize],
    /// Pictures of one group, such as one patient's, are never parted.
    pub groups: &'a [usize],
    pub classes: &'a [String],
    pub lessons: &'a [Lesson],
    /// Whether codes are to hold only those concepts.
    pub only_taught: bool,
    /// Present when words can be looked for in the pictures' regions.
    pub calibration: Option<&'a Calibration>,
    pub settings: &'a Settings,
    pub progress: &'a Progress,
    /// The set before a user's fixes, if there are any. What is drawn or clustered is done so on it, so that a
    /// small fix makes a small change.
    pub unfixed: Option<&'a TrainingSet<'a>>,
}

impl<'a> TrainingSet<'a> {
    pub fn splitter(&self) -> Splitter<'a> {
        Splitter { labels: self.labels, groups: self.groups }
    }
}

/// What a user has said of one concept. It goes by the pictures' names, so that it serves any subset of them.
#[derive(Debug, Clone, Default)]
pub struct Lesson {
    pub text: String,
    /// Whether each picture that was judged has it.
    pub answers: HashMap<String, bool>,
    pub extra: Vec<Example>,
    /// Otherwise, and if it has few counterexamples, all other pictures serve as those.
    pub is_column: bool,
}

/// A picture from outside the dataset, or a part of one within it.
#[derive(Debug, Clone)]
pub struct Example {
    pub embedding: Array1<f32>,
    pub is_there: bool,
    /// The picture that it is part of.
    pub of: Option<String>,
}
