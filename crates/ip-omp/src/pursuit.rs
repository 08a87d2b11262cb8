//! The settings of a pursuit: how it chooses atoms, and when it stops.

use crate::Error;

const DEFAULT_GRAM_BUDGET: usize = 1 << 30;

/// How the next atom is chosen.
///
/// Below, `d` is an atom, `r` is the residual, and `P` projects onto the orthogonal complement of
/// the atoms that have been chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Rule {
    /// Matching pursuit: the largest `|<d, r>|`, with no refit. An atom may return.
    Mp,
    /// Orthogonal matching pursuit: the largest `|<d, r>|`, then a least-squares refit.
    Omp,
    /// The largest `|<d, r>| / norm(P d)`, then a least-squares refit.
    IpOmp,
}

impl Rule {
    /// Returns a pursuit by this rule that takes at most `sparsity` steps, and that stops early if
    /// the residual's norm falls to `tolerance`.
    pub fn pursuit(self, sparsity: usize, tolerance: Option<f64>) -> Pursuit {
        Pursuit::new(self, sparsity).tolerance(tolerance.unwrap_or(0.0))
    }

    /// Returns whether all the coefficients are refitted by least squares after each step.
    #[inline]
    pub(crate) fn refits(self) -> bool {
        self != Self::Mp
    }
}

/// The settings of a pursuit.
#[derive(Debug, Clone, Copy)]
pub struct Pursuit {
    pub(crate) rule: Rule,
    pub(crate) sparsity: usize,
    pub(crate) tolerance: f64,
    pub(crate) gram_budget: usize,
}

impl Pursuit {
    /// Returns a pursuit that takes at most `sparsity` steps.
    pub fn new(rule: Rule, sparsity: usize) -> Self {
        Self { rule, sparsity, tolerance: 0.0, gram_budget: DEFAULT_GRAM_BUDGET }
    }

    /// Makes the pursuit also stop once the residual's norm is at most `tolerance`.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets how many bytes the Gram matrix may take, which is 1 GiB by default. The rows of a
    /// larger matrix are computed on demand, which is slower but gives the same codes.
    pub fn gram_budget(self, gram_budget: usize) -> Self {
        Self { gram_budget, ..self }
    }

    pub(crate) fn check(self) -> Result<Self, Error> {
        if self.sparsity == 0 {
            return Err(Error::ZeroSparsity);
        }
        if !(self.tolerance.is_finite() && self.tolerance >= 0.0) {
            return Err(Error::BadTolerance(self.tolerance));
        }
        Ok(self)
    }
}
