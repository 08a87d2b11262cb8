//! One signal's pursuit over the whole dictionary, a step at a time.

use ndarray::ArrayView1;

use crate::kernel::{Pass, direction_index, padded};
use crate::memory::AlignedVec;
use crate::params::{BLOCKING, TOLERANCES};
use crate::{Dictionary, Path, Pursuit, Real, Rule, Step, Stop};

/// The state of one signal's pursuit, which works on the signal scaled to unit norm.
///
/// Call `start`, then `advance` for as long as `next_atom` gives an atom, and then `finish`. The
/// same buffers can then serve another signal.
pub(crate) struct Search<'a, T> {
    dictionary: &'a Dictionary<T>,
    pursuit: Pursuit,
    /// This holds every atom's dot product with the residual.
    correlations: AlignedVec<T>,
    /// This holds every atom's squared norm outside the span of the chosen atoms.
    outside: AlignedVec<T>,
    /// This holds every atom's component along the direction that each step added to the span.
    directions: AlignedVec<T>,
    signal_norm: T,
    /// This is the norm of the unit signal's residual.
    residual: T,
    /// This is the atom that scored best in the last pass, if any is left outside the span.
    best_atom: Option<usize>,
    path: Path<T>,
}

/// Returns how many directions a search must hold. MP needs only the newest, and the other rules
/// cannot choose more independent atoms than the dictionary has rows or columns.
pub(crate) fn max_directions<T: Real>(dictionary: &Dictionary<T>, pursuit: Pursuit) -> usize {
    let (atoms, dimensions) = dictionary.atoms().dim();
    match pursuit.rule {
        Rule::Mp => 1,
        _ => pursuit.sparsity.min(atoms).min(dimensions),
    }
}

impl<'a, T: Real> Search<'a, T> {
    pub(crate) fn new(dictionary: &'a Dictionary<T>, pursuit: Pursuit) -> Self {
        let width = padded(dictionary.atoms().nrows());
        Self {
            dictionary,
            pursuit,
            correlations: AlignedVec::zeros(width),
            outside: AlignedVec::zeros(width),
            directions: AlignedVec::zeros(width * max_directions(dictionary, pursuit)),
            signal_norm: T::zero(),
            residual: T::zero(),
            best_atom: None,
            path: Path::with_capacity(0),
        }
    }

    /// Starts on a signal. `correlations` holds the unit signal's padded products with the atoms.
    pub(crate) fn start(&mut self, correlations: &[T], signal_norm: T) {
        // The padding keeps an `outside` of zero, so it is never chosen.
        let atoms = self.dictionary.atoms().nrows();
        self.outside[..atoms].fill(T::one());
        self.correlations.copy_from_slice(correlations);

        self.path = Path::with_capacity(self.max_directions().min(BLOCKING.reserved_steps));
        self.signal_norm = signal_norm;
        self.residual = if signal_norm > T::zero() { T::one() } else { T::zero() };

        // A pass with a direction of zero changes nothing, but it finds the first atom.
        self.update_atoms(correlations, T::zero(), T::zero());
    }

    /// Returns the atom of the next step. If there is none, it records why in the path.
    pub(crate) fn next_atom(&mut self) -> Option<usize> {
        match self.next_atom_or_stop() {
            Ok(atom) => Some(atom),
            Err(stop) => {
                self.path.stop = stop;
                None
            }
        }
    }

    fn next_atom_or_stop(&self) -> Result<usize, Stop> {
        let rounding = T::epsilon() * T::narrow(TOLERANCES.rounding_epsilons);
        let steps = self.path.steps.len();

        if self.residual <= rounding {
            return Err(Stop::ExactFit);
        }
        if (self.residual * self.signal_norm).into() <= self.pursuit.tolerance {
            return Err(Stop::Tolerance);
        }
        if steps == self.pursuit.sparsity {
            return Err(Stop::Sparsity);
        }
        if self.pursuit.rule.refits() && steps == self.max_directions() {
            return Err(Stop::Rank);
        }

        let atom = self.best_atom.ok_or(Stop::Rank)?;
        if self.correlations[atom].abs() <= rounding {
            return Err(Stop::NoAtomHelps);
        }
        Ok(atom)
    }

    /// Adds `atom` to the path, given its padded row of the Gram matrix.
    pub(crate) fn advance(&mut self, atom: usize, gram_row: &[T], unit_signal: ArrayView1<T>) {
        let refits = self.pursuit.rule.refits();
        let outside_norm = self.outside[atom].sqrt();
        let component = self.correlations[atom] / outside_norm;

        // The atom's row of the Cholesky factor is its overlaps, followed by its `outside_norm`.
        if refits {
            self.record_overlaps(atom);
            self.outside[atom] = T::zero();
        }
        // No atom is chosen after the last step, so its pass can be skipped.
        if self.path.steps.len() + 1 < self.pursuit.sparsity {
            self.update_atoms(gram_row, outside_norm.recip(), component);
        }
        if refits {
            self.path.factor.push(outside_norm);
        }

        self.path.components.push(component);
        self.path.scales.push(self.signal_norm / self.dictionary.norm(atom));

        let before = self.residual;
        self.residual = self.residual_after(atom, component, unit_signal);
        self.path.steps.push(Step::new(atom, before, self.residual, self.signal_norm));
    }

    /// Hands over the finished path.
    pub(crate) fn finish(&mut self) -> Path<T> {
        std::mem::replace(&mut self.path, Path::with_capacity(0))
    }

    fn max_directions(&self) -> usize {
        max_directions(self.dictionary, self.pursuit)
    }

    /// Appends to the Cholesky factor the atom's component along each earlier direction.
    fn record_overlaps(&mut self, atom: usize) {
        let max_steps = self.max_directions();
        let overlap = |step| self.directions[direction_index(atom, step, max_steps)];
        self.path.factor.extend((0..self.path.steps.len()).map(overlap));
    }

    /// Runs the kernel's [`Pass`] over all the atoms, and remembers the best one for the next step.
    fn update_atoms(&mut self, gram_row: &[T], inverse_norm: T, component: T) {
        let refits = self.pursuit.rule.refits();
        let earlier_directions = if refits { self.path.steps.len() } else { 0 };
        let overlaps = &self.path.factor[self.path.factor.len() - earlier_directions..];

        self.best_atom = T::step(Pass {
            gram_row,
            directions: &mut self.directions,
            overlaps,
            inverse_norm,
            component,
            correlations: &mut self.correlations,
            outside: &mut self.outside,
            project: refits,
            normalise: self.pursuit.rule == Rule::IpOmp,
        });
    }

    /// Returns the residual's norm once the newest atom has removed `component` from it.
    fn residual_after(&self, newest: usize, component: T, unit_signal: ArrayView1<T>) -> T {
        let square = self.residual * self.residual - component * component;
        if square > T::narrow(TOLERANCES.min_updated_square) {
            return square.sqrt();
        }

        // So small a residual has lost its digits to the subtraction.
        self.recompute_residual(newest, unit_signal).min(self.residual)
    }

    /// Computes the residual's norm directly, by subtracting the weighted atoms from the signal.
    fn recompute_residual(&self, newest: usize, unit_signal: ArrayView1<T>) -> T {
        let atoms = self.path.steps.iter().map(|step| step.atom).chain([newest]);
        let weights = self.path.weights(self.path.components.len());

        let mut residual = unit_signal.to_owned();
        for (atom, weight) in atoms.zip(weights) {
            residual.scaled_add(-weight, &self.dictionary.atoms().row(atom));
        }
        residual.dot(&residual).sqrt()
    }
}
