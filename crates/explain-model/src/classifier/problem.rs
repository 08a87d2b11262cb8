//! What a solver is given, and what it returns.

use explain_base::Progress;
use explain_numeric::Packed;
use ndarray::{Array1, Array2};

use crate::code::Code;

/// Ties the weights of similar atoms together, so that what is learnt of one carries to the other.
///
/// The ties are a matrix `T` with a row for each atom. The weights are `W = U + T V`, and the
/// penalty falls on `U` and `V` instead of on `W`.
pub struct Ties {
    pub(super) matrix: Array2<f32>,
    /// `T`, packed for computing the weights.
    pub(super) forward: Packed,
    /// The transpose of `T`, packed for computing gradients.
    pub(super) backward: Packed,
}

impl Ties {
    /// Packs the matrix once, for all the fits that will use it.
    pub fn new(matrix: Array2<f32>) -> Self {
        let matrix = matrix.as_standard_layout().into_owned();
        Self { forward: Packed::new(matrix.view()), backward: Packed::new(matrix.t()), matrix }
    }
}

/// The code of a picture that was left out of the training set.
pub struct Bystander<'a> {
    pub code: &'a Code,
    /// An example of the same group, if there is one. Only the fold that holds that example out may
    /// predict this code.
    pub group_mate: Option<usize>,
}

/// Labelled codes to learn from.
#[derive(Clone)]
pub struct Problem<'a> {
    /// Each example's code and class.
    pub examples: Vec<(&'a Code, usize)>,
    /// Each example's group. A validation fold holds out a whole group, or none of it.
    pub groups: &'a [usize],
    /// Each example's stratum, which validation folds keep in proportion. The heads of one model
    /// share their strata, so that they all hold out the same pictures.
    pub strata: &'a [usize],
    /// The examples whose class is not known, in ascending order. They are dealt into folds and
    /// predicted like the others, but nothing is learnt or chosen from them.
    pub unknown: &'a [usize],
    /// Codes that are never learnt from, but are predicted along with the held-out examples.
    pub bystanders: &'a [Bystander<'a>],
    /// The number of atoms that a code can use.
    pub atoms: usize,
    /// The number of classes.
    pub classes: usize,
    /// Without ties, the penalty falls on the weights themselves.
    pub ties: Option<&'a Ties>,
    /// Receives the progress and the warnings, and can stop the fit.
    pub progress: &'a Progress,
}

impl Problem<'_> {
    /// Returns each example's class.
    pub(super) fn labels(&self) -> Vec<usize> {
        self.examples.iter().map(|(_, label)| *label).collect()
    }

    /// Returns the problem of those of these examples whose class is known. It has no groups or
    /// strata, so it can be solved, but not split into folds.
    pub(super) fn subset(&self, rows: &[usize]) -> Self {
        let known = rows.iter().filter(|row| self.unknown.binary_search(row).is_err());
        let examples = known.map(|&row| self.examples[row]).collect();
        Self { examples, groups: &[], strata: &[], unknown: &[], ..*self }
    }

    /// Returns the factor that gives the codes a root-mean-square norm of 1. With it, a penalty
    /// means the same for any coder.
    pub(super) fn scale(&self) -> f64 {
        let entries = self.examples.iter().flat_map(|(code, _)| &code.entries);
        let squares: f64 = entries.map(|entry| f64::from(entry.coefficient).powi(2)).sum();

        if squares > 0.0 { (self.examples.len() as f64 / squares).sqrt() } else { 1.0 }
    }

    /// Returns how much more freely the ties let a weight move. A penalty must grow by this factor
    /// to hold the weights as firmly as it does without ties.
    pub(super) fn tie_gain(&self) -> f64 {
        let Some(ties) = self.ties else {
            return 1.0;
        };

        let squares = ties.matrix.fold(0.0, |sum, &tie| sum + f64::from(tie).powi(2));
        1.0 + (squares / self.atoms as f64).round()
    }
}

/// The parameters that a solver found.
pub(super) struct Solution {
    /// A row for each feature, and a column for each class.
    pub weights: Array2<f64>,
    pub bias: Array1<f64>,
}
