//! Products of rows with the atoms, which are packed once.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use crate::Real;
use crate::kernel::padded;
use crate::product::PANEL;

/// Atoms, ready to be multiplied. Each entry of a product is summed in one order whatever the
/// shape, so a code does not depend on its batch, or on whether the Gram matrix was stored.
#[derive(Debug)]
pub(crate) struct Packed<T: Real> {
    panels: Vec<T::Panel>,
    atoms: usize,
}

impl<T: Real> Packed<T> {
    pub(crate) fn new(atoms: ArrayView2<T>) -> Self {
        let panels = Vec::from_iter(atoms.axis_chunks_iter(Axis(0), PANEL));
        Self { panels: panels.into_par_iter().map(T::pack).collect(), atoms: atoms.nrows() }
    }

    /// `rows · atomsᵀ`, with each row padded by zeros for the step kernel.
    pub(crate) fn correlate(&self, rows: ArrayView2<T>) -> Array2<T> {
        let mut products = Array2::zeros((rows.nrows(), padded(self.atoms)));
        T::multiply(rows, &self.panels, products.view_mut());
        products
    }

    /// `correlate(atoms)` for the atoms that were packed, multiplying out only the lower half.
    pub(crate) fn gram(&self, atoms: ArrayView2<T>) -> Array2<T> {
        let mut gram = Array2::zeros((self.atoms, padded(self.atoms)));
        let bands: Vec<_> = atoms
            .axis_chunks_iter(Axis(0), PANEL)
            .zip(gram.axis_chunks_iter_mut(Axis(0), PANEL))
            .collect();
        bands.into_par_iter().enumerate().with_max_len(1).for_each(|(index, (rows, band))| {
            T::multiply(rows, &self.panels[..=index], band);
        });
        mirror(gram.slice_mut(s![.., ..self.atoms]));
        gram
    }
}

/// Copies the panels below the diagonal to their places above it.
fn mirror<T: Real>(mut square: ArrayViewMut2<T>) {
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
        // Narrow strips keep both sides in the cache.
        let strips = above.axis_chunks_iter_mut(Axis(1), 64);
        for (mut strip, source) in strips.zip(below.axis_chunks_iter(Axis(0), 64)) {
            strip.assign(&source.t());
        }
    });
}
