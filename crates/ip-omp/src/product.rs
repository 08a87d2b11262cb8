//! The heavy loops in each of the two arithmetics. They are not generic, so they are compiled here
//! and with this crate's settings, whoever calls them.

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

use crate::kernel::Pass;

/// Atoms per panel.
pub(crate) const PANEL: usize = 192;

/// A type's matrix product. It cannot be named outside the crate, which seals `Real`.
pub trait Product: Sized {
    type Panel: std::fmt::Debug + Send + Sync;

    fn pack(atoms: ArrayView2<Self>) -> Self::Panel;
    /// Writes each panel's products into its columns of `output`, which is stored row by row.
    fn multiply(rows: ArrayView2<Self>, panels: &[Self::Panel], output: ArrayViewMut2<Self>);
    fn step(pass: Pass<Self>) -> Option<usize>;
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
            let mut columns =
                output.slice_mut(s![.., index * PANEL..index * PANEL + panel.nrows()]);
            general_mat_mul(1.0, &rows, &panel.t(), 0.0, &mut columns);
        }
    }

    fn step(pass: Pass<f64>) -> Option<usize> {
        pass.run()
    }
}
