use crate::Real;

/// Why a pursuit ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stop {
    /// It took as many steps as it was allowed.
    Sparsity,
    /// The residual fell to the tolerance.
    Tolerance,
    /// The residual is zero to rounding, as it is from the start for a zero signal.
    ExactFit,
    /// Every atom that is left lies in the span of the chosen ones.
    Rank,
    /// No atom that is left would shrink the residual.
    NoAtomHelps,
}

/// One choice of a pursuit.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Step<T> {
    /// The row of the chosen atom.
    pub atom: usize,
    /// The information gained: `log2(residual before / residual after)`, kept finite at an exact fit.
    pub bits: T,
    /// The norm of the residual after this step.
    pub residual: T,
}

impl<T: Real> Step<T> {
    /// `before` and `after` are residual norms as shares of the signal's `norm`.
    pub(crate) fn new(atom: usize, before: T, after: T, norm: T) -> Self {
        let bits = (before / after.max(T::epsilon())).log2().max(T::zero());
        Self { atom, bits, residual: after * norm }
    }
}

/// Distinct atoms, in the order first chosen, and their coefficients.
#[derive(Debug, Clone, PartialEq)]
pub struct SparseCode<T> {
    atoms: Vec<usize>,
    coefficients: Vec<T>,
}

impl<T: Real> SparseCode<T> {
    pub(crate) fn with_capacity(atoms: usize) -> Self {
        Self { atoms: Vec::with_capacity(atoms), coefficients: Vec::with_capacity(atoms) }
    }

    /// An atom that returns, as in MP, adds to its first entry.
    pub(crate) fn add(&mut self, atom: usize, coefficient: T) {
        if let Some(earlier) = self.atoms.iter().position(|&known| known == atom) {
            self.coefficients[earlier] += coefficient;
        } else {
            self.atoms.push(atom);
            self.coefficients.push(coefficient);
        }
    }

    /// The rows of the atoms in use.
    pub fn atoms(&self) -> &[usize] {
        &self.atoms
    }

    /// One coefficient per entry of [`atoms`](Self::atoms).
    pub fn coefficients(&self) -> &[T] {
        &self.coefficients
    }
}

/// A whole pursuit of one signal, from which the code at every sparsity can be read.
#[derive(Debug, Clone, PartialEq)]
pub struct Path<T> {
    pub(crate) steps: Vec<Step<T>>,
    pub(crate) stop: Stop,
    /// Per step, the unit signal's component along the step's new direction.
    pub(crate) components: Vec<T>,
    /// Rows of the Cholesky factor of the chosen atoms' Gram matrix, packed. Empty for MP.
    pub(crate) factor: Vec<T>,
    /// Per step, the signal's norm over the atom's.
    pub(crate) scales: Vec<T>,
}

impl<T: Real> Path<T> {
    pub(crate) fn with_capacity(steps: usize) -> Self {
        Self {
            steps: Vec::with_capacity(steps),
            stop: Stop::Sparsity,
            components: Vec::with_capacity(steps),
            factor: Vec::with_capacity(steps * (steps + 1) / 2),
            scales: Vec::with_capacity(steps),
        }
    }

    /// The choices, in order.
    pub fn steps(&self) -> &[Step<T>] {
        &self.steps
    }

    /// Why there is no further step.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// The final code.
    pub fn code(&self) -> SparseCode<T> {
        self.code_at(self.steps.len())
    }

    /// The code that a pursuit of at most `sparsity` steps would have given.
    pub fn code_at(&self, sparsity: usize) -> SparseCode<T> {
        let count = sparsity.min(self.steps.len());
        let mut code = SparseCode::with_capacity(count);
        for ((step, weight), &scale) in self.steps.iter().zip(self.weights(count)).zip(&self.scales)
        {
            code.add(step.atom, weight * scale);
        }
        code
    }

    /// The coefficients of the first `count` steps, for a unit signal and unit atoms.
    pub(crate) fn weights(&self, count: usize) -> Vec<T> {
        let mut weights = self.components[..count].to_vec();
        if !self.factor.is_empty() {
            for step in (0..count).rev() {
                let row = &self.factor[step * (step + 1) / 2..][..=step];
                let weight = weights[step] / row[step];
                weights[step] = weight;
                for (earlier, &overlap) in weights[..step].iter_mut().zip(row) {
                    *earlier -= overlap * weight;
                }
            }
        }
        weights
    }
}
