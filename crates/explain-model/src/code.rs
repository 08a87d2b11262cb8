//! A picture as a few concepts.

use std::collections::BTreeMap;

use ip_omp::{Path, SparseCode, Step, Stop};

use super::grounding::Location;
use crate::Progress;

/// One concept of a code.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub atom: usize,
    pub coefficient: f32,
    pub bits: f32,
    /// Where it is in the picture, if that is known and wanted.
    pub location: Option<Box<Location>>,
}

/// A picture as distinct concepts, in the order chosen.
#[derive(Debug, Clone, PartialEq)]
pub struct Code {
    pub entries: Vec<Entry>,
    /// The share of the unit embedding's square that is left in the residual.
    pub unexplained: Option<f32>,
    pub stop: Stop,
    /// With several labels, the one that it is for.
    pub label: Option<usize>,
}

impl Code {
    /// An atom that returned has the bits of all its steps.
    pub(super) fn new(code: &SparseCode<f32>, steps: &[Step<f32>], stop: Stop) -> Self {
        let bits = |atom| steps.iter().filter(|step| step.atom == atom).map(|step| step.bits).sum();
        let entry =
            |(&atom, &coefficient)| Entry { atom, coefficient, bits: bits(atom), location: None };
        let entries = code.atoms().iter().zip(code.coefficients()).map(entry).collect();
        let unexplained = Some(steps.last().map_or(1.0, |step| step.residual.powi(2)));
        Self { entries, unexplained, stop, label: None }
    }

    /// The code after at most `sparsity` steps.
    pub fn from_path(path: &Path<f32>, sparsity: usize) -> Self {
        let steps = &path.steps()[..sparsity.min(path.steps().len())];
        Self::new(&path.code_at(sparsity), steps, path.stop())
    }
}

/// How many codes ended for each reason.
#[derive(Debug, Default)]
pub struct Stops(BTreeMap<Stop, usize>);

impl Stops {
    pub fn add(&mut self, stop: Stop) {
        *self.0.entry(stop).or_default() += 1;
    }

    /// Says why codes are shorter than was asked for, unless the tolerance cut them.
    pub fn note_early_ones(&self, progress: &Progress) {
        let total: usize = self.0.values().sum();
        for (stop, count) in &self.0 {
            let reason = match stop {
                Stop::Rank => "they reached the rank of the atoms open to them",
                Stop::ExactFit => "nothing was left to explain",
                Stop::NoAtomHelps => "no further atom helped",
                _ => continue,
            };
            progress
                .note(&format!("{count} of {total} codes stopped short of the sparsity: {reason}"));
        }
    }
}
