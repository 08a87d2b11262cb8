//! A sparse code: a picture written as a few concepts.

use std::collections::BTreeMap;

use explain_base::Progress;
use ip_omp::{Path, SparseCode, Step, Stop};
use serde::{Deserialize, Serialize};

use crate::grounding::Location;

/// One concept of a code.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// The concept's index among the model's concepts. The index after the last stands for the
    /// subject as a whole.
    pub atom: usize,
    /// How much of the concept the picture holds.
    pub coefficient: f32,
    /// The information about the picture that choosing the concept gave.
    pub bits: f32,
    /// Where the concept is in the picture, if that is known and was asked for.
    pub location: Option<Box<Location>>,
    /// Whether a person gave this answer, and not the encoder.
    pub by_expert: bool,
}

impl Entry {
    /// Makes an entry that the model chose, and that has no location yet.
    pub fn new(atom: usize, coefficient: f32, bits: f32) -> Self {
        Self { atom, coefficient, bits, location: None, by_expert: false }
    }
}

/// The part of a word's coefficient that the word has not earned.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Unearned {
    /// The word's index among the model's concepts.
    pub atom: usize,
    /// How much of its coefficient has gone to the subject as a whole.
    pub coefficient: f32,
}

/// A picture as distinct concepts, in the order in which they were chosen.
#[derive(Debug, Clone, PartialEq)]
pub struct Code {
    /// The concepts.
    pub entries: Vec<Entry>,
    /// The share of the embedding's squared norm that the concepts leave out, if it is known.
    pub unexplained: Option<f32>,
    /// Why the pursuit chose no more concepts.
    pub stop: Stop,
    /// The head that this code was made for.
    pub head: usize,
    /// What the entry for the subject as a whole is made of, if the code has that entry.
    pub unearned: Vec<Unearned>,
}

impl Code {
    /// Makes a code from a pursuit's result. An atom that was chosen several times gets the bits of
    /// all its steps.
    pub(crate) fn new(code: &SparseCode<f32>, steps: &[Step<f32>], stop: Stop) -> Self {
        let entry = |(&atom, &coefficient)| {
            let bits = steps.iter().filter(|step| step.atom == atom).map(|step| step.bits).sum();
            Entry::new(atom, coefficient, bits)
        };
        let entries = code.atoms().iter().zip(code.coefficients()).map(entry).collect();

        let unexplained = steps.last().map_or(1.0, |step| step.residual.powi(2));
        Self { entries, unexplained: Some(unexplained), stop, head: 0, unearned: Vec::new() }
    }

    /// Makes the code of a chain of answers, which does not try to add up to the embedding.
    pub(crate) fn of_answers(entries: Vec<Entry>, stop: Stop) -> Self {
        Self { entries, unexplained: None, stop, head: 0, unearned: Vec::new() }
    }

    /// Returns the code without one of its concepts.
    pub fn without(&self, atom: usize) -> Self {
        let mut code = self.clone();
        code.entries.retain(|entry| entry.atom != atom);
        code
    }

    /// Each concept's coefficient as the pursuit gave it, before any credit was moved. The subject
    /// as a whole is listed too, though it is not a concept.
    pub(crate) fn pursued(&self) -> BTreeMap<usize, f32> {
        let mut coefficients =
            BTreeMap::from_iter(self.entries.iter().map(|it| (it.atom, it.coefficient)));
        for part in &self.unearned {
            *coefficients.entry(part.atom).or_default() += part.coefficient;
        }
        coefficients
    }

    /// Makes the code that a pursuit had after at most `sparsity` steps.
    pub(crate) fn from_path(path: &Path<f32>, sparsity: usize) -> Self {
        let steps = &path.steps()[..sparsity.min(path.steps().len())];
        Self::new(&path.code_at(sparsity), steps, path.stop())
    }
}

/// Counts how many codes ended for each reason.
#[derive(Debug, Default)]
pub struct Stops(BTreeMap<Stop, usize>);

impl Stops {
    /// Counts one more code.
    pub fn add(&mut self, stop: Stop) {
        *self.0.entry(stop).or_default() += 1;
    }

    /// Tells the user why codes are shorter than they asked for, unless their tolerance cut them.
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
