//! What a method must be able to do.

use std::sync::Arc;

use ip_omp::Sign;
use ndarray::{Array2, ArrayView2, Axis};

use super::Anchor;
use crate::Result;
use crate::format::{Fault, ModelFile};
use crate::{Code, CodingSettings, Signals, TrainingSet};

/// Hears how many more pictures are coded, and fails if the work is to stop.
pub type Advance<'a> = &'a dyn Fn(usize) -> Result<()>;

/// Takes idle entries out of the code of the picture in this row.
pub type Prune<'a> = &'a (dyn Fn(usize, &mut Code) + Sync);

/// What fitting gives beside the method.
#[derive(Default)]
pub struct Learned {
    /// For each atom, if it has any.
    pub anchors: Vec<Anchor>,
    /// For each atom that is not a word.
    pub texts: Vec<String>,
    /// The training pictures' codes, if the method must make those otherwise than a new picture's.
    pub codes: Option<Vec<Code>>,
}

pub(super) type Fitted = (Arc<dyn Method>, Learned);

/// A method before it is fitted.
#[derive(Debug)]
pub struct MethodKind {
    pub name: &'static str,
    /// As a table of results names it.
    pub title: &'static str,
    /// Whether it looks at the pictures' regions, and so needs a calibrated encoder.
    pub needs_regions: bool,
    /// From a unit embedding per word.
    pub(super) fit: fn(&TrainingSet, ArrayView2<f32>) -> Result<Fitted>,
    pub(super) load: fn(&ModelFile) -> Result<Arc<dyn Method>, Fault>,
}

pub trait Method: std::fmt::Debug + Send + Sync {
    /// A unit row for each entry that a code may hold.
    fn atoms(&self) -> ArrayView2<'_, f32>;

    /// How many of the atoms are words. The rest are patterns, which code what the words leave.
    fn words(&self) -> usize {
        self.atoms().nrows()
    }

    /// With `prune`, the codes are for explanations: a method may locate their entries, and drop idle ones.
    fn code(
        &self,
        pictures: &Signals,
        settings: CodingSettings,
        prune: Option<Prune>,
        advance: Advance,
    ) -> Result<Vec<Code>>;

    /// These atoms, as its pursuit measures them.
    fn as_pursued(&self, atoms: &[usize]) -> Array2<f32> {
        self.atoms().select(Axis(0), atoms)
    }

    /// Whether its maps need traced regions.
    fn needs_traces(&self) -> bool {
        false
    }

    /// The coefficients that a code may have.
    fn sign(&self) -> Sign;

    /// `T` in the classifier's `W = U + T V`, if like concepts are to share evidence.
    fn ties(&self) -> Option<Array2<f64>> {
        None
    }

    /// Adds what the method has learned, beside its atoms, to a model's file.
    fn store(&self, _: &mut ModelFile) {}
}

/// Codes a chunk at a time, so that progress is heard and a stop is heeded.
pub(super) fn by_chunks(
    pictures: &Signals,
    advance: Advance,
    code: impl Fn(ArrayView2<f32>) -> Result<Vec<Code>>,
) -> Result<Vec<Code>> {
    let mut codes = Vec::with_capacity(pictures.embeddings.nrows());
    for chunk in pictures.embeddings.axis_chunks_iter(Axis(0), 1920 * rayon::current_num_threads())
    {
        codes.extend(code(chunk)?);
        advance(chunk.nrows())?;
    }
    Ok(codes)
}
