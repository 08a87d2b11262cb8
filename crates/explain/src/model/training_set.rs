//! What a method learns from.

use super::{Calibration, Settings, Signals};
use crate::Context;
use crate::numeric::Splitter;

/// Labelled pictures, and how to learn from them.
#[derive(Clone, Copy)]
pub(crate) struct TrainingSet<'a> {
    pub signals: &'a Signals,
    pub names: &'a [String],
    pub labels: &'a [usize],
    /// Pictures of one group, such as one patient's, are never parted.
    pub groups: &'a [usize],
    pub classes: &'a [String],
    /// Present when words can be looked for in the pictures' regions.
    pub calibration: Option<&'a Calibration>,
    pub settings: &'a Settings,
    pub context: &'a Context,
    /// The set before a user's fixes, if there are any. What is drawn or clustered is done so on it, so that a
    /// small fix makes a small change.
    pub unfixed: Option<&'a TrainingSet<'a>>,
}

impl<'a> TrainingSet<'a> {
    pub(crate) fn splitter(&self) -> Splitter<'a> {
        Splitter { labels: self.labels, groups: self.groups }
    }
}
