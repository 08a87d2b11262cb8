use crate::Error;

/// How the next atom is chosen. `r` is the residual, and `P` projects away from the chosen atoms.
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
    /// A pursuit by this rule, of at most `sparsity` steps.
    pub fn pursuit(self, sparsity: usize, tolerance: Option<f64>) -> Pursuit {
        Pursuit::new(self, sparsity).tolerance(tolerance.unwrap_or(0.0))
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
    /// A pursuit that takes at most `sparsity` steps.
    pub fn new(rule: Rule, sparsity: usize) -> Self {
        Self { rule, sparsity, tolerance: 0.0, gram_budget: 1 << 30 }
    }

    /// Also stops once the residual's norm is at most `tolerance`.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The bytes that the Gram matrix may take (1 GiB unless set). Past them its rows are computed
    /// on demand, which is slower and gives the same codes.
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
