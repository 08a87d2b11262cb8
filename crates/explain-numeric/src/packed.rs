//! A large matrix that is laid out once for fast products with many other matrices.
//!
//! A product uses all threads, but always adds its terms in the same order, so its result does not
//! depend on the number of threads.

use encoder_kernels::logistic::Line;
use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};
use ndarray::{ArrayView2, Axis};

use crate::parallel;

/// A block has enough rows to repay the cost of reading the other matrix.
const BLOCK_ROWS: usize = 96;
/// A block has few enough columns to stay in the processor's cache.
const BLOCK_COLUMNS: usize = 768;

/// A matrix that is cut into blocks, each in the layout that the product kernel reads.
pub struct Packed {
    /// Each band holds the blocks that cover the same rows, from left to right.
    bands: Vec<Vec<Operand>>,
}

impl Packed {
    /// Copies `matrix` into blocks.
    pub fn new(matrix: ArrayView2<f32>) -> Self {
        let bands = parallel::map(matrix.axis_chunks_iter(Axis(0), BLOCK_ROWS), |band| {
            band.axis_chunks_iter(Axis(1), BLOCK_COLUMNS).map(pack_block).collect()
        });
        Self { bands }
    }

    /// Adds the product of this matrix and `right` to `sums`.
    ///
    /// `right` and `sums` are stored row by row, and each of their rows takes `lines` [`Line`]s.
    pub fn add_product(&self, right: &[Line], lines: usize, sums: &mut [Line]) {
        let width = lines * size_of::<Line>() / size_of::<f32>();

        // `right` is cut into one layer for each block of a band.
        let right_parts = right.as_flattened().chunks(BLOCK_COLUMNS * width);
        let layers = parallel::map(right_parts, |rows| {
            let mut layer = Linear::empty(Isa::best());
            layer.set_columns(Format::F32, Rows::dense(rows, width));
            layer
        });

        let sums_by_band = sums.as_flattened_mut().chunks_mut(BLOCK_ROWS * width);
        parallel::map(sums_by_band.zip(&self.bands), |(sums, band)| {
            for (layer, block) in layers.iter().zip(band) {
                layer.apply(block, sums, width, Write::Add);
            }
        });
    }
}

fn pack_block(block: ArrayView2<f32>) -> Operand {
    let block = block.as_standard_layout();
    let rows = Rows::dense(block.as_slice().unwrap_or_default(), block.ncols());

    let mut operand = Operand::new(Isa::best());
    operand.fill(Format::F32, rows, Prelude::None);
    operand
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_atoms;

    #[test]
    fn product_over_several_blocks_equals_the_plain_one() {
        let left = random_atoms((1600, 200), 0);
        let right = random_atoms((1600, 32), 1);

        let mut sums = vec![[1.0; 16]; 200 * 2];
        Packed::new(left.t()).add_product(right.as_slice().unwrap().as_chunks().0, 2, &mut sums);

        let expected = left.t().mapv(f64::from).dot(&right.mapv(f64::from)) + 1.0;
        let mut pairs = sums.as_flattened().iter().zip(expected);
        assert!(pairs.all(|(&ours, plain)| (f64::from(ours) - plain).abs() < 1e-5));
    }
}
