//! The bf16 matrix product on Intel's tile registers (AMX).
//!
//! Each step multiplies two tiles of 16 input rows by a panel of two groups of 16 outputs.

use crate::isa::{Prefetcher, Simd, Task, Tile, TileRegisters, TileSums};
use crate::layout::{LANES, Line};
use crate::product::Product;

/// The number of input rows that are multiplied in one step.
const STEP_ROWS: usize = 2 * LANES;

/// A product, with the registers that it runs on.
pub(crate) struct TiledProduct<'a> {
    pub product: Product<'a>,
    pub registers: TileRegisters,
}

impl Task for TiledProduct<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { mut product, mut registers } = self;
        let rows = product.input.rows;
        let blocks = product.weights.blocks;
        let inputs: &[Tile] = product.input.lines.as_chunks().0;
        let mut sums: TileSums = [[[Line::default(); LANES]; 2]; 2];

        let mut panels = product.weights.lines.chunks(2 * blocks * LANES).enumerate().peekable();
        while let Some((panel, lines)) = panels.next() {
            // If the last panel has only one group, that group is multiplied twice.
            let weights: &[Tile] = lines.as_chunks().0;
            let groups = [&weights[..blocks], &weights[weights.len() - blocks..]];
            let has_two_groups = weights.len() > blocks;

            // The next panel is prefetched at an even pace while this one is multiplied.
            let next_panel = panels.peek().map_or(product.next_weights, |&(_, lines)| lines);
            let steps = rows.div_ceil(STEP_ROWS).max(1);
            let mut prefetcher = Prefetcher::new(next_panel, blocks * steps);

            for first_row in (0..rows).step_by(STEP_ROWS) {
                let tile = |index: usize| &inputs[(first_row / LANES + index) * blocks..][..blocks];
                let rows_left = rows - first_row;
                if rows_left > LANES {
                    registers.multiply([tile(0), tile(1)], groups, &mut sums, &mut prefetcher);
                } else {
                    registers.multiply([tile(0)], groups, &mut sums, &mut prefetcher);
                }

                for row in 0..rows_left.min(STEP_ROWS) {
                    let [first_group, second_group] = &sums[row / LANES];
                    let first = simd.load(&first_group[row % LANES].0);
                    let second = simd.load(&second_group[row % LANES].0);

                    if has_two_groups {
                        product.write_row(simd, first_row + row, 2 * panel, [first, second]);
                    } else {
                        product.write_row(simd, first_row + row, 2 * panel, [first]);
                    }
                }
            }
        }
    }
}
