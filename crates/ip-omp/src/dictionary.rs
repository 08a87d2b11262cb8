use ndarray::{Array2, ArrayView2};

use crate::norm::normalise;
use crate::{Error, Real};

/// Finite atoms, held at unit norm. Coefficients are scaled back to the atoms as they were given.
#[derive(Debug, Clone)]
pub struct Dictionary<T> {
    atoms: Array2<T>,
    norms: Vec<T>,
}

impl<T: Real> Dictionary<T> {
    /// Checks and normalises `atoms`, one per row.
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

    /// The unit-norm atoms, one per row.
    pub fn atoms(&self) -> ArrayView2<'_, T> {
        self.atoms.view()
    }

    pub(crate) fn atom(&self, atom: usize) -> &[T] {
        self.atoms.row(atom).to_slice().expect("atoms are stored row by row")
    }

    pub(crate) fn norm(&self, atom: usize) -> T {
        self.norms[atom]
    }
}
