//! The heavy loops, written once for `f32` and once for `f64`.
//!
//! They are not generic, so they are compiled with this crate's optimisation level, and not with
//! that of the crate that calls them.

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

use crate::kernel::Pass;

/// A panel is a group of this many atoms that are packed, and multiplied, together.
pub(crate) const PANEL: usize = 192;

/// The heavy loops of one floating-point type.
///
/// The trait cannot be named outside this crate, so no other type can implement `Real`.
pub trait Product: Sized {
    /// A group of atoms in the layout that `multiply` reads.
    type Panel: std::fmt::Debug + Send + Sync;

    /// Packs at most [`PANEL`] atoms.
    fn pack(atoms: ArrayView2<Self>) -> Self::Panel;

    /// Multiplies `rows` with each panel's atoms, and writes the products to those atoms' columns
    /// of `output`, which must be stored row by row.
    fn multiply(rows: ArrayView2<Self>, panels: &[Self::Panel], output: ArrayViewMut2<Self>);

    /// Runs one step's pass over the atoms, and returns the best atom for the next step.
    fn step(pass: Pass<Self>) -> Option<usize>;
}

/// Calls `work` with the matrix as contiguous rows, which are copied only if they must be.
fn with_rows<R>(matrix: ArrayView2<f32>, work: impl FnOnce(Rows) -> R) -> R {
    let contiguous = matrix.as_standard_layout();
    work(Rows::dense(contiguous.as_slice().unwrap_or_default(), matrix.ncols()))
}

impl Product for f32 {
    type Panel = Linear;

    fn pack(atoms: ArrayView2<f32>) -> Linear {
        with_rows(atoms, |rows| Linear::new(Isa::best(), Format::F32, rows, &[]))
    }

    fn multiply(rows: ArrayView2<f32>, panels: &[Linear], output: ArrayViewMut2<f32>) {
        let mut operand = Operand::new(Isa::best());
        with_rows(rows, |rows| operand.fill(Format::F32, rows, Prelude::None));

        let stride = output.ncols();
        let output = output.into_slice().expect("products are stored row by row");
        for (index, panel) in panels.iter().enumerate() {
            panel.apply(&operand, &mut output[index * PANEL..], stride, Write::Replace);
        }
    }

    fn step(pass: Pass<f32>) -> Option<usize> {
        pass.run()
    }
}

impl Product for f64 {
    type Panel = Array2<f64>;

    fn pack(atoms: ArrayView2<f64>) -> Array2<f64> {
        atoms.to_owned()
    }

    fn multiply(rows: ArrayView2<f64>, panels: &[Array2<f64>], mut output: ArrayViewMut2<f64>) {
        for (index, panel) in panels.iter().enumerate() {
            let first = index * PANEL;
            let mut columns = output.slice_mut(s![.., first..first + panel.nrows()]);
            general_mat_mul(1.0, &rows, &panel.t(), 0.0, &mut columns);
        }
    }

    fn step(pass: Pass<f64>) -> Option<usize> {
        pass.run()
    }
}
