//! What a solver is given.

use ndarray::Array2;

use crate::Progress;
use crate::Code;
use explain_numeric::Packed;

/// A matrix with a row per atom, packed both ways for all of a search's fits.
pub struct Ties {
    pub(super) matrix: Array2<f32>,
    pub(super) forward: Packed,
    pub(super) backward: Packed,
}

impl Ties {
    pub fn new(matrix: Array2<f32>) -> Self {
        let matrix = matrix.as_standard_layout().into_owned();
        Self { forward: Packed::new(matrix.view()), backward: Packed::new(matrix.t()), matrix }
    }
}

/// Labelled codes to learn from.
#[derive(Clone)]
pub struct Problem<'a> {
    pub examples: Vec<(&'a Code, usize)>,
    /// Of the examples, when some are to be held out.
    pub groups: &'a [usize],
    pub atoms: usize,
    pub classes: usize,
    /// `T` in `W = U + T V`, where both `U` and `V` are penalised. Without it, `W` itself is.
    pub ties: Option<&'a Ties>,
    pub progress: &'a Progress,
}

impl Problem<'_> {
    pub(super) fn labels(&self) -> Vec<usize> {
        self.examples.iter().map(|(_, label)| *label).collect()
    }

    /// One over the codes' root-mean-square norm, so that a penalty means the same for any coder.
    pub(super) fn scale(&self) -> f64 {
        let entries = self.examples.iter().flat_map(|(code, _)| &code.entries);
        let squares: f64 = entries.map(|entry| f64::from(entry.coefficient).powi(2)).sum();
        if squares > 0.0 { (self.examples.len() as f64 / squares).sqrt() } else { 1.0 }
    }

    /// How much the ties magnify a weight's freedom, which a penalty must grow by to hold it as firmly.
    pub(super) fn tie_gain(&self) -> f64 {
        let squares = |ties: &Ties| ties.matrix.fold(0.0, |sum, &tie| sum + f64::from(tie).powi(2));
        1.0 + self.ties.map_or(0.0, |ties| (squares(ties) / self.atoms as f64).round())
    }
}
