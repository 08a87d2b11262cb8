//! Multiplies vectors with all the atoms, and forms the Gram matrix of the atoms' dot products.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use crate::Real;
use crate::kernel::padded;
use crate::params::BLOCKING;
use crate::product::PANEL;

/// Atoms that have been rearranged once into panels, the layout that a fast matrix product needs.
///
/// Each entry of a product is summed in the same order whatever the matrices' shapes. So a code
/// does not depend on its batch, or on whether the Gram matrix was stored.
#[derive(Debug)]
pub(crate) struct PackedAtoms<T: Real> {
    panels: Vec<T::Panel>,
    count: usize,
}

impl<T: Real> PackedAtoms<T> {
    pub(crate) fn new(atoms: ArrayView2<T>) -> Self {
        let groups = Vec::from_iter(atoms.axis_chunks_iter(Axis(0), PANEL));
        Self { panels: groups.into_par_iter().map(T::pack).collect(), count: atoms.nrows() }
    }

    /// Returns `rows · atomsᵀ`, with each row padded by zeros to the length that the kernel needs.
    pub(crate) fn correlate(&self, rows: ArrayView2<T>) -> Array2<T> {
        let mut products = Array2::zeros((rows.nrows(), padded(self.count)));
        T::multiply(rows, &self.panels, products.view_mut());
        products
    }

    /// Returns the padded Gram matrix. `atoms` must be the atoms that were packed.
    ///
    /// The matrix is symmetric, so only its lower half is multiplied out.
    pub(crate) fn gram(&self, atoms: ArrayView2<T>) -> Array2<T> {
        let mut gram = Array2::zeros((self.count, padded(self.count)));

        let groups = atoms.axis_chunks_iter(Axis(0), PANEL);
        let bands: Vec<_> = groups.zip(gram.axis_chunks_iter_mut(Axis(0), PANEL)).collect();
        bands.into_par_iter().enumerate().with_max_len(1).for_each(|(index, (rows, band))| {
            T::multiply(rows, &self.panels[..=index], band);
        });

        mirror_lower_half(gram.slice_mut(s![.., ..self.count]));
        gram
    }
}

/// Copies the panels below a square matrix's diagonal to their mirror positions above it.
fn mirror_lower_half<T: Real>(mut square: ArrayViewMut2<T>) {
    // The matrix is first cut into pieces that do not overlap, so that threads can share them.
    let mut pairs = Vec::new();
    while square.nrows() > PANEL {
        let (above, below, rest) = square.multi_slice_move((
            s![..PANEL, PANEL..],
            s![PANEL.., ..PANEL],
            s![PANEL.., PANEL..],
        ));
        pairs.push((above, below));
        square = rest;
    }

    pairs.into_par_iter().with_max_len(1).for_each(|(mut above, below)| {
        let targets = above.axis_chunks_iter_mut(Axis(1), BLOCKING.transpose_strip);
        let sources = below.axis_chunks_iter(Axis(0), BLOCKING.transpose_strip);
        for (mut target, source) in targets.zip(sources) {
            target.assign(&source.t());
        }
    });
}
