//! The result of a pursuit: its steps, and the sparse codes that can be read from them.

use crate::Real;

/// Why a pursuit ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stop {
    /// The pursuit took as many steps as it was allowed.
    Sparsity,
    /// The residual fell to the tolerance.
    Tolerance,
    /// The residual is zero up to rounding error. For a zero signal, it is so from the start.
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
    /// The chosen atom's row in the dictionary.
    pub atom: usize,
    /// The information that the step gained, as `log2(residual before / residual after)`. It stays
    /// finite at an exact fit.
    pub bits: T,
    /// The norm of the residual after this step.
    pub residual: T,
}

impl<T: Real> Step<T> {
    /// Describes a step. `before` and `after` are the residual's norm as fractions of the signal's.
    pub(crate) fn new(atom: usize, before: T, after: T, signal_norm: T) -> Self {
        let bits = (before / after.max(T::epsilon())).log2().max(T::zero());
        Self { atom, bits, residual: after * signal_norm }
    }
}

/// A signal as a weighted sum of distinct atoms, in the order in which they were first chosen.
#[derive(Debug, Clone, PartialEq)]
pub struct SparseCode<T> {
    atoms: Vec<usize>,
    coefficients: Vec<T>,
}

impl<T: Real> SparseCode<T> {
    pub(crate) fn with_capacity(atoms: usize) -> Self {
        Self { atoms: Vec::with_capacity(atoms), coefficients: Vec::with_capacity(atoms) }
    }

    /// Adds an atom. If it is in the code already, as it may be in MP, its coefficients are summed.
    pub(crate) fn add(&mut self, atom: usize, coefficient: T) {
        if let Some(earlier) = self.atoms.iter().position(|&known| known == atom) {
            self.coefficients[earlier] += coefficient;
        } else {
            self.atoms.push(atom);
            self.coefficients.push(coefficient);
        }
    }

    /// Returns the dictionary rows of the atoms in the code.
    pub fn atoms(&self) -> &[usize] {
        &self.atoms
    }

    /// Returns one coefficient for each entry of [`atoms`](Self::atoms).
    pub fn coefficients(&self) -> &[T] {
        &self.coefficients
    }
}

/// A whole pursuit of one signal, from which the code at every sparsity can be read.
#[derive(Debug, Clone, PartialEq)]
pub struct Path<T> {
    pub(crate) steps: Vec<Step<T>>,
    pub(crate) stop: Stop,
    /// For each step, this is the unit signal's component along the direction that the step added.
    pub(crate) components: Vec<T>,
    /// This is the lower-triangular Cholesky factor of the chosen atoms' Gram matrix, stored row
    /// after row without its zeros. It is empty for MP, which does not refit.
    pub(crate) factor: Vec<T>,
    /// For each step, this is the signal's norm over the atom's. It turns a weight for unit
    /// vectors into a coefficient for the original ones.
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

    /// Returns the steps, in order.
    pub fn steps(&self) -> &[Step<T>] {
        &self.steps
    }

    /// Returns the reason why the pursuit ended.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// Returns the code after the last step.
    pub fn code(&self) -> SparseCode<T> {
        self.code_at(self.steps.len())
    }

    /// Returns the code that a pursuit of at most `sparsity` steps would have given.
    pub fn code_at(&self, sparsity: usize) -> SparseCode<T> {
        let count = sparsity.min(self.steps.len());
        let weights = self.weights(count);

        let mut code = SparseCode::with_capacity(count);
        for ((step, weight), &scale) in self.steps.iter().zip(weights).zip(&self.scales) {
            code.add(step.atom, weight * scale);
        }
        code
    }

    /// Returns the coefficients of the first `count` steps, for a unit signal and unit atoms.
    pub(crate) fn weights(&self, count: usize) -> Vec<T> {
        let mut weights = self.components[..count].to_vec();
        // In MP, each step's component is already its coefficient.
        if self.factor.is_empty() {
            return weights;
        }

        // Back-substitution with the transposed factor gives the least-squares coefficients.
        for step in (0..count).rev() {
            let row = &self.factor[step * (step + 1) / 2..][..=step];
            let weight = weights[step] / row[step];
            weights[step] = weight;

            for (earlier, &overlap) in weights[..step].iter_mut().zip(row) {
                *earlier -= overlap * weight;
            }
        }
        weights
    }
}
