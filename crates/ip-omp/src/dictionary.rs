//! The atoms in which signals are coded.

use ndarray::{Array2, ArrayView2};

use crate::norm::normalise;
use crate::{Error, Real};

/// A set of atoms, all of which are finite and not zero.
///
/// The atoms are held at unit norm, but a code's coefficients apply to them as they were given.
#[derive(Debug, Clone)]
pub struct Dictionary<T> {
    atoms: Array2<T>,
    /// These are the norms that the atoms had when they were given.
    norms: Vec<T>,
}

impl<T: Real> Dictionary<T> {
    /// Checks and normalises the atoms, which are the rows of `atoms`.
    pub fn new(atoms: ArrayView2<T>) -> Result<Self, Error> {
        if atoms.is_empty() {
            return Err(Error::EmptyDictionary);
        }

        let mut atoms = atoms.as_standard_layout().into_owned();
        let mut norms = Vec::with_capacity(atoms.nrows());
        for (row, atom) in atoms.outer_iter_mut().enumerate() {
            match atom.into_slice().and_then(normalise) {
                None => return Err(Error::NonFiniteAtom(row)),
                Some(norm) if norm == T::zero() => return Err(Error::ZeroAtom(row)),
                Some(norm) => norms.push(norm),
            }
        }
        Ok(Self { atoms, norms })
    }

    /// Returns the unit-norm atoms, one in each row.
    pub fn atoms(&self) -> ArrayView2<'_, T> {
        self.atoms.view()
    }

    pub(crate) fn atom(&self, atom: usize) -> &[T] {
        self.atoms.row(atom).to_slice().expect("atoms are stored row by row")
    }

    /// Returns the norm that an atom had when it was given.
    pub(crate) fn norm(&self, atom: usize) -> T {
        self.norms[atom]
    }
}
