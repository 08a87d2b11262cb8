//! The matrix product: a panel of weights stays in the cache while every tile of rows passes it.
// Indices that the compiler unrolls keep a tile in registers.
#![allow(clippy::needless_range_loop)]

use crate::isa::{Simd, Task};
use crate::layout::{LANES, Line, TILE_ROWS};
use crate::{Format, Operand};

/// What a product does with the values that its output already holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Write {
    /// Overwrites them.
    Replace,
    /// Adds to them, as a residual connection does.
    Add,
}

/// A layer's packed values.
pub(crate) struct Weights<'a> {
    pub format: Format,
    pub outputs: usize,
    pub blocks: usize,
    pub lines: &'a [Line],
    pub bias: &'a [Line],
}

pub(crate) struct Product<'a> {
    pub linear: Weights<'a>,
    pub input: &'a Operand,
    pub output: &'a mut [f32],
    pub stride: usize,
    pub write: Write,
    /// The weights that will be read first after these.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub next: &'a [Line],
}

/// How many lines ahead weights are called from the second-level cache.
const WEIGHTS_AHEAD: usize = 6;

type Tile<S, const GROUPS: usize> = [[<S as Simd>::Vector; GROUPS]; TILE_ROWS];

impl Task for Product<'_> {
    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        match self.linear.format {
            Format::F32 => self.panels::<S, { Format::F32 as u8 }>(simd),
            Format::Bf16 => self.panels::<S, { Format::Bf16 as u8 }>(simd),
            Format::Int8 => self.panels::<S, { Format::Int8 as u8 }>(simd),
        }
    }
}

/// An enum cannot be a const parameter, so its number is.
const fn format_of(number: u8) -> Format {
    [Format::F32, Format::Bf16, Format::Int8][number as usize]
}

impl Product<'_> {
    #[inline(always)]
    fn panels<S: Simd, const FORMAT: u8>(&mut self, simd: S) {
        let groups = self.linear.outputs.div_ceil(LANES);
        let wide = if S::WIDE { groups / 4 * 4 } else { 0 };
        for group in (0..wide).step_by(4) {
            self.panel::<S, FORMAT, 4>(simd, group);
        }
        for group in wide..groups {
            self.panel::<S, FORMAT, 1>(simd, group);
        }
    }

    #[inline(always)]
    fn panel<S: Simd, const FORMAT: u8, const GROUPS: usize>(
        &mut self,
        simd: S,
        first_group: usize,
    ) {
        let format = const { format_of(FORMAT) };
        let (blocks, group_lines) =
            (self.linear.blocks, self.linear.blocks * format.weight_lines());
        let panel = &self.linear.lines[first_group * group_lines..][..GROUPS * group_lines];
        let tiles = self.input.lines.chunks_exact(blocks * format.input_lines());
        // The next panel comes from main memory, a few lines with each block of this one.
        let mut ahead = panel.as_ptr_range().end;
        let far_enough = ahead.wrapping_add(panel.len());
        for (first_row, tile) in (0..self.input.rows).step_by(TILE_ROWS).zip(tiles) {
            let mut sums = &mut [[simd.splat(0.0); GROUPS]; TILE_ROWS];
            if const { matches!(format_of(FORMAT), Format::Int8) } {
                // The integers take all the registers. Left to choose, the compiler keeps the sums in
                // two places on the stack, and copies them about with every block.
                sums = std::hint::black_box(sums);
            }
            for (block, inputs) in tile.chunks_exact(format.input_lines()).enumerate() {
                let mut weights = [panel; GROUPS];
                for group in 0..GROUPS {
                    weights[group] = &panel[group * group_lines + block * format.weight_lines()..]
                        [..format.weight_lines()];
                }
                if ahead < far_enough {
                    for _ in 0..GROUPS {
                        simd.prefetch(ahead);
                        ahead = ahead.wrapping_add(1);
                    }
                }
                // So does the place of this tile's output, a row with each of the first blocks.
                if block < TILE_ROWS {
                    let start = (first_row + block) * self.stride + first_group * LANES;
                    for group in 0..=GROUPS {
                        simd.prefetch(
                            self.output.as_ptr().wrapping_add(start + group * LANES).cast(),
                        );
                    }
                }
                add_block::<S, FORMAT, GROUPS>(simd, sums, inputs, weights);
            }
            for row in 0..TILE_ROWS {
                if first_row + row < self.input.rows {
                    self.write_row(simd, first_row + row, first_group, sums[row]);
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn write_row<S: Simd, const GROUPS: usize>(
        &mut self,
        simd: S,
        row: usize,
        first_group: usize,
        sums: [S::Vector; GROUPS],
    ) {
        let (bias, start) = (&self.linear.bias[first_group..][..GROUPS], row * self.stride);
        let output = &mut self.output[start + first_group * LANES..start + self.linear.outputs];
        let mut values = sums;
        for group in 0..GROUPS {
            values[group] = simd.add(sums[group], simd.load(&bias[group].0));
        }
        if let Some(lines) = output.as_chunks_mut::<LANES>().0.first_chunk_mut::<GROUPS>() {
            for group in 0..GROUPS {
                if self.write == Write::Add {
                    values[group] = simd.add(values[group], simd.load(&lines[group]));
                }
                lines[group] = simd.store(values[group]);
            }
        } else {
            let mut lines = [[0.0; LANES]; GROUPS];
            for group in 0..GROUPS {
                lines[group] = simd.store(values[group]);
            }
            for (to, value) in output.iter_mut().zip(lines.as_flattened()) {
                *to = if self.write == Write::Add { *to + value } else { *value };
            }
        }
    }
}

#[inline(always)]
fn add_block<S: Simd, const FORMAT: u8, const GROUPS: usize>(
    simd: S,
    sums: &mut Tile<S, GROUPS>,
    inputs: &[Line],
    weights: [&[Line]; GROUPS],
) {
    if const { !matches!(format_of(FORMAT), Format::Int8) } {
        return add_words::<S, FORMAT, GROUPS>(simd, sums, inputs, weights);
    }
    let mut starts = [simd.splat(0.0); GROUPS];
    for group in 0..GROUPS {
        starts[group] = simd.start_int8(simd.load(&weights[group][LANES].0));
    }
    let mut integers = [starts; TILE_ROWS];
    add_words::<S, FORMAT, GROUPS>(simd, &mut integers, inputs, weights);
    for row in 0..TILE_ROWS {
        let input_scale = simd.splat(inputs[TILE_ROWS].0[row]);
        for group in 0..GROUPS {
            let scaled = simd.mul(
                simd.finish_int8(integers[row][group]),
                simd.load(&weights[group][LANES + 1].0),
            );
            sums[row][group] = simd.dot_f32(sums[row][group], scaled, input_scale);
        }
    }
}

#[inline(always)]
fn add_words<S: Simd, const FORMAT: u8, const GROUPS: usize>(
    simd: S,
    sums: &mut Tile<S, GROUPS>,
    inputs: &[Line],
    weights: [&[Line]; GROUPS],
) {
    for word in 0..LANES {
        let mut columns = [simd.splat(0.0); GROUPS];
        for group in 0..GROUPS {
            columns[group] = simd.load(&weights[group][word].0);
            simd.prefetch_soon(weights[group].as_ptr().wrapping_add(word + WEIGHTS_AHEAD).cast());
        }
        for row in 0..TILE_ROWS {
            let input = simd.splat(inputs[row].0[word]);
            for group in 0..GROUPS {
                let (sum, column) = (sums[row][group], columns[group]);
                sums[row][group] = match const { format_of(FORMAT) } {
                    Format::F32 => simd.dot_f32(sum, input, column),
                    Format::Bf16 => simd.dot_bf16(sum, input, column),
                    Format::Int8 => simd.dot_int8(sum, input, column),
                };
            }
        }
    }
}
