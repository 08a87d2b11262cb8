//! What every method can do once it is fitted.

use ip_omp::Sign;
use ndarray::{Array2, ArrayView2, Axis};

use crate::Error;
use crate::model::code::Code;
use crate::model::format::ModelFile;
use crate::model::settings::CodingSettings;
use crate::model::sight::Calibration;
use crate::model::signals::Signals;

/// Hears how many more pictures are coded, and fails if the work is to stop.
pub(crate) type Advance<'a> = &'a dyn Fn(usize) -> Result<(), Error>;

pub(crate) trait Method {
    /// A unit row for each entry that a code may hold.
    fn atoms(&self) -> ArrayView2<'_, f32>;

    /// How many of the atoms are words. The rest are patterns, which code what the words leave.
    fn words(&self) -> usize {
        self.atoms().nrows()
    }

    fn code(
        &self,
        pictures: Signals,
        settings: CodingSettings,
        advance: Advance,
    ) -> Result<Vec<Code>, Error>;

    /// The coefficients that a code may have.
    fn sign(&self) -> Sign;

    /// `T` in the classifier's `W = U + T V`, if like concepts are to share evidence.
    fn ties(&self) -> Option<Array2<f64>>;

    /// Adds what the method has learned to a model's file.
    fn store(&self, file: &mut ModelFile);
}

/// Codes a chunk at a time, so that progress is heard and a stop is heeded.
pub(super) fn by_chunks(
    embeddings: ArrayView2<f32>,
    advance: Advance,
    code: impl Fn(ArrayView2<f32>) -> Result<Vec<Code>, Error>,
) -> Result<Vec<Code>, Error> {
    let mut codes = Vec::with_capacity(embeddings.nrows());
    for chunk in embeddings.axis_chunks_iter(Axis(0), 1920 * rayon::current_num_threads()) {
        codes.extend(code(chunk)?);
        advance(chunk.nrows())?;
    }
    Ok(codes)
}

/// What a method is fitted with, beside the pictures.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a> {
    /// A unit embedding per concept.
    pub texts: ArrayView2<'a, f32>,
    /// Present when the pictures have regions in which words can be looked for.
    pub calibration: Option<&'a Calibration>,
}

impl<'a> From<ArrayView2<'a, f32>> for Words<'a> {
    fn from(texts: ArrayView2<'a, f32>) -> Self {
        Self { texts, calibration: None }
    }
}
