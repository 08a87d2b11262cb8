//! From embeddings to codes: each image as a few concepts.

mod anchor;
mod grounding;

use std::collections::BTreeMap;

use ip_omp::{Coder, Dictionary, Path, SparseCode, Step, Stop};
use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

pub(crate) use self::anchor::Anchor;
pub(crate) use self::grounding::Grounding;
use crate::config::{CodingConfig, GroundingConfig, Method};
use crate::{Context, Error};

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
}

impl Code {
    /// An atom that returned has the bits of all its steps.
    fn new(code: &SparseCode<f32>, steps: &[Step<f32>], stop: Stop) -> Self {
        let bits = |atom| steps.iter().filter(|step| step.atom == atom).map(|step| step.bits).sum();
        let entry = |(&atom, &coefficient)| Entry { atom, coefficient, bits: bits(atom) };
        Self {
            entries: code.atoms().iter().zip(code.coefficients()).map(entry).collect(),
            unexplained: steps.last().map_or(1.0, |step| step.residual.powi(2)),
            stop,
        }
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

/// Everything that coding needs once training is over.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Codebook {
    pub settings: CodingConfig,
    /// One row per concept.
    pub atoms: Array2<f32>,
    /// Absent in the paper's method.
    pub grounding: Option<Grounding>,
}

impl Codebook {
    /// From the concepts' and the training images' unit embeddings. No label is seen.
    pub(crate) fn fit(
        settings: CodingConfig,
        grounding: GroundingConfig,
        texts: ArrayView2<f32>,
        train: ArrayView2<f32>,
        seed: u64,
    ) -> (Self, Vec<Anchor>) {
        match settings.method {
            Method::Paper => {
                (Self { settings, atoms: texts.to_owned(), grounding: None }, Vec::new())
            }
            Method::Grounded => {
                let (grounding, atoms, anchors) = Grounding::fit(grounding, texts, train, seed);
                (Self { settings, atoms, grounding: Some(grounding) }, anchors)
            }
        }
    }

    /// Codes unit-norm embeddings, and reports each finished chunk's size to `advance`.
    pub(crate) fn code(
        &self,
        embeddings: ArrayView2<f32>,
        advance: impl Fn(usize) -> Result<(), Error>,
    ) -> Result<Vec<Code>, Error> {
        let CodingConfig { rule, sparsity, tolerance, .. } = self.settings;
        let coder =
            Coder::new(Dictionary::new(self.atoms.view())?, rule.pursuit(sparsity, tolerance))?;
        let grounded = self.grounding.as_ref().map(|grounding| grounding.coder(&coder, sparsity));
        let mut codes = Vec::with_capacity(embeddings.nrows());
        for chunk in embeddings.axis_chunks_iter(Axis(0), 1920 * rayon::current_num_threads()) {
            match &grounded {
                Some(code) => codes.extend(code(chunk)?),
                None => codes.par_extend(
                    coder.code(chunk)?.par_iter().map(|path| Code::from_path(path, sparsity)),
                ),
            }
            advance(chunk.nrows())?;
        }
        Ok(codes)
    }

    /// What ties the classifier's weights together, if the method does.
    pub(crate) fn ties(&self) -> Option<Array2<f64>> {
        self.grounding.as_ref()?.ties(&self.atoms)
    }
}

/// Says why codes are shorter than was asked for, unless the tolerance cut them.
pub(crate) fn note_early_stops(stops: &BTreeMap<Stop, usize>, context: &Context) {
    let total: usize = stops.values().sum();
    for (stop, count) in stops {
        let reason = match stop {
            Stop::Rank => "they reached the rank of the atoms open to them",
            Stop::ExactFit => "nothing was left to explain",
            Stop::NoAtomHelps => "no further atom helped",
            _ => continue,
        };
        context.note(&format!("{count} of {total} codes stopped short of the sparsity: {reason}"));
    }
}

#[cfg(test)]
mod tests;
