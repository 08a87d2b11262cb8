//! Products of rows with the atoms, which are packed once.

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use crate::Real;
use crate::kernel::padded;

/// Atoms per panel.
const PANEL: usize = 192;

/// A type's matrix product. It cannot be named outside the crate, which seals [`Real`].
pub trait Product: Sized {
    type Panel: std::fmt::Debug + Send + Sync;

    fn pack(atoms: ArrayView2<Self>) -> Self::Panel;
    /// Writes each panel's products into its columns of `output`, which is stored row by row.
    fn multiply(rows: ArrayView2<Self>, panels: &[Self::Panel], output: ArrayViewMut2<Self>);
}

fn with_rows<R>(matrix: ArrayView2<f32>, work: impl FnOnce(Rows) -> R) -> R {
    work(Rows::dense(matrix.as_standard_layout().as_slice().unwrap_or_default(), matrix.ncols()))
}

impl Product for f32 {
    type Panel = Linear;

    fn pack(atoms: ArrayView2<f32>) -> Linear {
        with_rows(atoms, |rows| Linear::new(Isa::best(), Format::F32, rows, &[]))
    }

    fn multiply(rows: ArrayView2<f32>, panels: &[Linear], output: ArrayViewMut2<f32>) {
        let (mut operand, stride) = (Operand::new(Isa::best()), output.ncols());
        with_rows(rows, |rows| operand.fill(Format::F32, rows, Prelude::None));
        let output = output.into_slice().expect("products are stored row by row");
        for (index, panel) in panels.iter().enumerate() {
            panel.apply(&operand, &mut output[index * PANEL..], stride, Write::Replace);
        }
    }
}

impl Product for f64 {
    type Panel = Array2<f64>;

    fn pack(atoms: ArrayView2<f64>) -> Array2<f64> {
        atoms.to_owned()
    }

    fn multiply(rows: ArrayView2<f64>, panels: &[Array2<f64>], mut output: ArrayViewMut2<f64>) {
        for (index, panel) in panels.iter().enumerate() {
            let mut columns =
                output.slice_mut(s![.., index * PANEL..index * PANEL + panel.nrows()]);
            general_mat_mul(1.0, &rows, &panel.t(), 0.0, &mut columns);
        }
    }
}

/// Atoms, ready to be multiplied. Each entry of a product is summed in one order whatever the
/// shape, so a code does not depend on its batch, or on whether the Gram matrix was stored.
#[derive(Debug)]
pub(crate) struct Packed<T: Real> {
    panels: Vec<T::Panel>,
    atoms: usize,
}

impl<T: Real> Packed<T> {
    pub(crate) fn new(atoms: ArrayView2<T>) -> Self {
        Self {
            panels: atoms.axis_chunks_iter(Axis(0), PANEL).map(T::pack).collect(),
            atoms: atoms.nrows(),
        }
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
        for start in (PANEL..self.atoms).step_by(PANEL) {
            let end = self.atoms.min(start + PANEL);
            let (mut above, below) =
                gram.multi_slice_mut((s![..start, start..end], s![start..end, ..start]));
            above.assign(&below.t());
        }
        gram
    }
}
