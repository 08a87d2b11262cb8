//! The bf16 product on tile registers: two groups of outputs meet two tiles of rows at a time.

use crate::isa::{Ahead, Simd, Task, Tile, Tiles};
use crate::layout::{LANES, Line};
use crate::product::Product;

pub(crate) struct Tiled<'a>(pub Product<'a>, pub Tiles);

impl Task for Tiled<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(mut product, mut tiles) = self;
        let (rows, blocks) = (product.input.rows, product.linear.blocks);
        let inputs: &[Tile] = product.input.lines.as_chunks().0;
        let mut panels = product.linear.lines.chunks(2 * blocks * LANES).enumerate().peekable();
        let mut sums = [[[Line::default(); LANES]; 2]; 2];
        while let Some((panel, lines)) = panels.next() {
            // A last group that is alone is multiplied twice.
            let weights: &[Tile] = lines.as_chunks().0;
            let pair = [&weights[..blocks], &weights[weights.len() - blocks..]];
            let next = panels.peek().map_or(product.next, |&(_, lines)| lines);
            let mut ahead = Ahead {
                next: next.as_ptr(),
                end: next.as_ptr_range().end,
                pace: next.len().div_ceil(blocks * rows.div_ceil(2 * LANES).max(1)),
            };
            for first_row in (0..rows).step_by(2 * LANES) {
                let input = |tile: usize| &inputs[(first_row / LANES + tile) * blocks..][..blocks];
                if rows - first_row > LANES {
                    tiles.multiply([input(0), input(1)], pair, &mut sums, &mut ahead);
                } else {
                    tiles.multiply([input(0)], pair, &mut sums, &mut ahead);
                }
                for row in 0..(rows - first_row).min(2 * LANES) {
                    let [first, second] = &sums[row / LANES];
                    let pair =
                        [simd.load(&first[row % LANES].0), simd.load(&second[row % LANES].0)];
                    if weights.len() > blocks {
                        product.write_row(simd, first_row + row, 2 * panel, pair);
                    } else {
                        product.write_row(simd, first_row + row, 2 * panel, [pair[0]]);
                    }
                }
            }
        }
    }
}
