use ndarray::ArrayView1;

use crate::kernel::{Aligned, Pass, offset, padded};
use crate::{Dictionary, Path, Pursuit, Real, Rule, Step, Stop};

/// Bytes of search state per thread when a block's signals must advance together.
pub(crate) const LOCKSTEP_BYTES: usize = 128 << 20;

/// The state of one signal's pursuit. It works on the unit signal, and is reused between signals.
pub(crate) struct Search<'a, T> {
    dictionary: &'a Dictionary<T>,
    pursuit: Pursuit,
    correlations: Aligned<T>,
    outside: Aligned<T>,
    /// Every atom's component along each step's direction.
    directions: Aligned<T>,
    norm: T,
    residual: T,
    next: Option<usize>,
    path: Path<T>,
}

/// The most steps for which a search holds a direction.
pub(crate) fn depth<T: Real>(dictionary: &Dictionary<T>, pursuit: Pursuit) -> usize {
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
            correlations: Aligned::zeros(width),
            outside: Aligned::zeros(width),
            directions: Aligned::zeros(width * depth(dictionary, pursuit)),
            norm: T::zero(),
            residual: T::zero(),
            next: None,
            path: Path::with_capacity(0),
        }
    }

    /// Starts on a signal of this `norm`, given its unit form's padded products with the atoms.
    pub(crate) fn start(&mut self, correlations: &[T], norm: T) {
        let atoms = self.dictionary.atoms().nrows();
        self.correlations.copy_from_slice(correlations);
        self.outside[..atoms].fill(T::one());
        self.path = Path::with_capacity(depth(self.dictionary, self.pursuit).min(64));
        self.norm = norm;
        self.residual = if norm > T::zero() { T::one() } else { T::zero() };
        // A pass that changes nothing, for its choice of the first atom.
        self.sweep(correlations, T::zero(), T::zero());
    }

    /// The atom of the next step, or `None` when the pursuit is over.
    pub(crate) fn wanted(&mut self) -> Option<usize> {
        let rounding = T::epsilon() * T::narrow(32.0);
        let steps = self.path.steps.len();
        let spent = self.pursuit.rule != Rule::Mp && steps == depth(self.dictionary, self.pursuit);
        self.path.stop = match self.next {
            _ if self.residual <= rounding => Stop::ExactFit,
            _ if (self.residual * self.norm).into() <= self.pursuit.tolerance => Stop::Tolerance,
            _ if steps == self.pursuit.sparsity => Stop::Sparsity,
            _ if spent => Stop::Rank,
            None => Stop::Rank,
            Some(atom) if self.correlations[atom].abs() <= rounding => Stop::NoAtomHelps,
            Some(atom) => return Some(atom),
        };
        None
    }

    pub(crate) fn advance(&mut self, atom: usize, gram_row: &[T], unit_signal: ArrayView1<T>) {
        let length = self.outside[atom].sqrt();
        let component = self.correlations[atom] / length;
        let orthogonal = self.pursuit.rule != Rule::Mp;
        if orthogonal {
            let depth = depth(self.dictionary, self.pursuit);
            let overlap = |step| self.directions[offset(atom, step, depth)];
            self.path.factor.extend((0..self.path.steps.len()).map(overlap));
            self.outside[atom] = T::zero();
        }
        if self.path.steps.len() + 1 < self.pursuit.sparsity {
            self.sweep(gram_row, length.recip(), component);
        }
        if orthogonal {
            self.path.factor.push(length);
        }
        self.path.components.push(component);
        self.path.scales.push(self.norm / self.dictionary.norm(atom));

        let before = self.residual;
        let square = before * before - component * component;
        // A small residual has lost its digits to the subtraction.
        self.residual = if square > T::narrow(1e-3) {
            square.sqrt()
        } else {
            self.measured_residual(atom, unit_signal).min(before)
        };
        self.path.steps.push(Step::new(atom, before, self.residual, self.norm));
    }

    pub(crate) fn finish(&mut self) -> Path<T> {
        std::mem::replace(&mut self.path, Path::with_capacity(0))
    }

    fn sweep(&mut self, gram_row: &[T], inverse_norm: T, component: T) {
        let project = self.pursuit.rule != Rule::Mp;
        let held = if project { self.path.steps.len() } else { 0 };
        self.next = T::step(Pass {
            gram_row,
            directions: &mut self.directions,
            overlaps: &self.path.factor[self.path.factor.len() - held..],
            inverse_norm,
            component,
            correlations: &mut self.correlations,
            outside: &mut self.outside,
            project,
            normalise: self.pursuit.rule == Rule::IpOmp,
        });
    }

    fn measured_residual(&self, newest: usize, unit_signal: ArrayView1<T>) -> T {
        let mut residual = unit_signal.to_owned();
        let atoms = self.path.steps.iter().map(|step| step.atom).chain([newest]);
        for (atom, weight) in atoms.zip(self.path.weights(self.path.components.len())) {
            residual.scaled_add(-weight, &self.dictionary.atoms().row(atom));
        }
        residual.dot(&residual).sqrt()
    }
}
