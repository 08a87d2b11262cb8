//! A picture as a few concepts.

use std::collections::BTreeMap;

use ip_omp::{Path, SparseCode, Step, Stop};

use super::sight::Place;
use crate::Context;

/// One concept of a code.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Entry {
    pub atom: usize,
    pub coefficient: f32,
    pub bits: f32,
}

/// An image as distinct concepts, in the order chosen.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Code {
    pub entries: Vec<Entry>,
    /// The share of the unit embedding's square that is left in the residual.
    pub unexplained: f32,
    pub stop: Stop,
    /// Where each atom is in the picture, if that is known and wanted.
    pub places: Vec<(usize, Place)>,
}

impl Code {
    pub(super) fn empty() -> Self {
        Self { entries: Vec::new(), unexplained: 1.0, stop: Stop::NoAtomHelps, places: Vec::new() }
    }

    /// An atom that returned has the bits of all its steps.
    pub(super) fn new(code: &SparseCode<f32>, steps: &[Step<f32>], stop: Stop) -> Self {
        let bits = |atom| steps.iter().filter(|step| step.atom == atom).map(|step| step.bits).sum();
        let entry = |(&atom, &coefficient)| Entry { atom, coefficient, bits: bits(atom) };
        Self {
            entries: code.atoms().iter().zip(code.coefficients()).map(entry).collect(),
            unexplained: steps.last().map_or(1.0, |step| step.residual.powi(2)),
            stop,
            places: Vec::new(),
        }
    }

    pub(crate) fn place_of(&self, atom: usize) -> Option<&Place> {
        self.places.iter().find(|(own, _)| *own == atom).map(|(_, place)| place)
    }

    /// The code after at most `sparsity` steps.
    pub(crate) fn from_path(path: &Path<f32>, sparsity: usize) -> Self {
        Self::new(
            &path.code_at(sparsity),
            &path.steps()[..sparsity.min(path.steps().len())],
            path.stop(),
        )
    }
}

/// How many codes ended for each reason.
#[derive(Debug, Default)]
pub(crate) struct Stops(BTreeMap<Stop, usize>);

impl Stops {
    pub(crate) fn add(&mut self, stop: Stop) {
        *self.0.entry(stop).or_default() += 1;
    }

    /// Running out of helpful concepts is an ordinary end, and `mean_concepts` shows it.
    pub(crate) fn add_codes<'a>(&mut self, codes: impl IntoIterator<Item = &'a Code>) {
        for code in codes {
            self.add(if code.stop == Stop::NoAtomHelps { Stop::Sparsity } else { code.stop });
        }
    }

    /// Says why codes are shorter than was asked for, unless the tolerance cut them.
    pub(crate) fn note_early_ones(&self, context: &Context) {
        let total: usize = self.0.values().sum();
        for (stop, count) in &self.0 {
            let reason = match stop {
                Stop::Rank => "they reached the rank of the atoms open to them",
                Stop::ExactFit => "nothing was left to explain",
                Stop::NoAtomHelps => "no further atom helped",
                _ => continue,
            };
            context
                .note(&format!("{count} of {total} codes stopped short of the sparsity: {reason}"));
        }
    }
}
