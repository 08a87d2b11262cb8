//! A large matrix that multiplies many others, on all threads and in one order of summing.

use encoder_kernels::logistic::Line;
use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};
use ndarray::{ArrayView2, Axis};

use super::parallel;

/// A block's size: enough rows to pay for reading the other matrix, and few enough columns for the cache.
const ROWS: usize = 96;
const COLUMNS: usize = 768;

/// Blocks, by band of rows.
pub struct Packed(Vec<Vec<Operand>>);

impl Packed {
    pub fn new(matrix: ArrayView2<f32>) -> Self {
        let pack = |block: ArrayView2<f32>| {
            let (mut operand, block) = (Operand::new(Isa::best()), block.as_standard_layout());
            let rows = Rows::dense(block.as_slice().unwrap_or_default(), block.ncols());
            operand.fill(Format::F32, rows, Prelude::None);
            operand
        };
        let band =
            |rows: ArrayView2<f32>| rows.axis_chunks_iter(Axis(1), COLUMNS).map(pack).collect();
        Self(parallel::map(matrix.axis_chunks_iter(Axis(0), ROWS), band))
    }

    /// Adds this matrix times `right` to `sums`. Both are stored by rows of this many `lines`.
    pub fn add_product(&self, right: &[Line], lines: usize, sums: &mut [Line]) {
        let (right, sums) = (right.as_flattened(), sums.as_flattened_mut());
        let width = lines * size_of::<Line>() / size_of::<f32>();
        let pack = |rows: &[f32]| {
            let mut layer = Linear::empty(Isa::best());
            layer.set_columns(Rows::dense(rows, width));
            layer
        };
        let layers: Vec<Linear> = parallel::map(right.chunks(COLUMNS * width), pack);
        parallel::map(sums.chunks_mut(ROWS * width).zip(&self.0), |(sums, band)| {
            layers
                .iter()
                .zip(band)
                .for_each(|(layer, block)| layer.apply(block, sums, width, Write::Add));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_atoms;

    #[test]
    fn product_over_several_blocks_equals_the_plain_one() {
        let (left, right) = (random_atoms((1600, 200), 0), random_atoms((1600, 32), 1));
        let mut sums = vec![[1.0; 16]; 200 * 2];
        Packed::new(left.t()).add_product(right.as_slice().unwrap().as_chunks().0, 2, &mut sums);
        let expected = left.t().mapv(f64::from).dot(&right.mapv(f64::from)) + 1.0;
        let mut pairs = sums.as_flattened().iter().zip(expected);
        assert!(pairs.all(|(&ours, plain)| (f64::from(ours) - plain).abs() < 1e-5));
    }
}
