use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::Real;
use crate::kernel::padded;

const BAND: usize = 256;

/// `rows · atomsᵀ`, with each row padded by zeros for the step kernel.
///
/// Each entry is summed in one order whatever the shape, so a code does not depend on its batch, or
/// on whether the Gram matrix was stored.
pub(crate) fn correlate<T: Real>(rows: ArrayView2<T>, atoms: ArrayView2<T>) -> Array2<T> {
    let mut products = Array2::zeros((rows.nrows(), padded(atoms.nrows())));
    let mut used = products.slice_mut(s![.., ..atoms.nrows()]);
    general_mat_mul(T::one(), &rows, &atoms.t(), T::zero(), &mut used);
    products
}

/// `correlate(atoms, atoms)`, multiplying out only the lower half.
pub(crate) fn gram<T: Real>(atoms: ArrayView2<T>) -> Array2<T> {
    let count = atoms.nrows();
    let mut gram = Array2::zeros((count, padded(count)));
    let bands: Vec<_> = gram.axis_chunks_iter_mut(Axis(0), BAND).enumerate().collect();
    bands.into_par_iter().with_max_len(1).for_each(|(index, mut band)| {
        let (start, end) = (index * BAND, index * BAND + band.nrows());
        let (rows, columns) = (atoms.slice(s![start..end, ..]), atoms.slice(s![..end, ..]));
        general_mat_mul(
            T::one(),
            &rows,
            &columns.t(),
            T::zero(),
            &mut band.slice_mut(s![.., ..end]),
        );
    });
    for start in (BAND..count).step_by(BAND) {
        let end = count.min(start + BAND);
        let (mut above, below) =
            gram.multi_slice_mut((s![..start, start..end], s![start..end, ..start]));
        above.assign(&below.t());
    }
    gram
}
