//! The matrix product on vector registers.
//!
//! A panel of weights stays in the cache while every tile of input rows is multiplied by it. The
//! terms are defined in [`crate::layout`].

// The compiler unrolls loops over constant ranges of indices, which keeps a tile in registers.
#![allow(clippy::needless_range_loop)]

use crate::isa::{Simd, Task};
use crate::layout::{LANES, Line, TILE_ROWS};
use crate::tile::TileProduct;
use crate::{Format, Operand};

/// The number of groups in a panel, on an instruction set that has the registers for several.
const WIDE_PANEL_GROUPS: usize = 4;

/// What a product does with the values that its output already holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Write {
    /// The product overwrites them.
    Replace,
    /// The product is added to them, as in a residual connection.
    Add,
}

/// A borrowed view of a layer's packed weights and bias.
pub(crate) struct Weights<'a> {
    pub format: Format,
    pub outputs: usize,
    /// The number of blocks in one output's weights.
    pub blocks: usize,
    pub lines: &'a [Line],
    pub bias: &'a [Line],
}

/// The task of writing `input · weightsᵀ + bias` to `output`.
pub(crate) struct Product<'a> {
    pub weights: Weights<'a>,
    pub input: &'a Operand,
    pub output: &'a mut [f32],
    /// The distance between the starts of the output's rows.
    pub stride: usize,
    pub write: Write,
    /// The first weights of the next layer, which the product on tile registers prefetches.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub next_weights: &'a [Line],
}

impl Task for Product<'_> {
    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        match self.weights.format {
            Format::F32 => self.multiply::<S, { Format::F32 as u8 }>(simd),
            Format::Bf16 => self.multiply::<S, { Format::Bf16 as u8 }>(simd),
            Format::Int8 => self.multiply::<S, { Format::Int8 as u8 }>(simd),
            Format::RotatedInt8 => self.multiply::<S, { Format::RotatedInt8 as u8 }>(simd),
            Format::Int16 => self.multiply::<S, { Format::Int16 as u8 }>(simd),
        }
    }
}

impl Product<'_> {
    /// Computes all outputs: in wide panels as far as they fit, and then one group at a time.
    #[inline(always)]
    fn multiply<S: Simd, const FORMAT: u8>(&mut self, simd: S) {
        let groups = self.weights.outputs.div_ceil(LANES);
        let wide_panels = if S::FITS_WIDE_PANEL { groups / WIDE_PANEL_GROUPS } else { 0 };
        let groups_in_wide_panels = wide_panels * WIDE_PANEL_GROUPS;

        for group in (0..groups_in_wide_panels).step_by(WIDE_PANEL_GROUPS) {
            self.multiply_panel::<S, FORMAT, WIDE_PANEL_GROUPS>(simd, group);
        }
        for group in groups_in_wide_panels..groups {
            self.multiply_panel::<S, FORMAT, 1>(simd, group);
        }
    }

    /// Computes the outputs of `GROUPS` groups, from `first_group` on, for every input row.
    #[inline(always)]
    fn multiply_panel<S: Simd, const FORMAT: u8, const GROUPS: usize>(
        &mut self,
        simd: S,
        first_group: usize,
    ) {
        let format = const { Format::ALL[FORMAT as usize] };
        let blocks = self.weights.blocks;
        let group_lines = blocks * format.weight_lines();
        let panel = &self.weights.lines[first_group * group_lines..][..GROUPS * group_lines];
        let tiles = self.input.lines.chunks_exact(blocks * format.input_lines());

        // The next panel is prefetched from main memory, a few lines with each block of this one.
        let next_panel = panel.as_ptr_range().end;
        let upcoming = &mut (next_panel..next_panel.wrapping_add(panel.len()));

        for (first_row, tile) in (0..self.input.rows).step_by(TILE_ROWS).zip(tiles) {
            for row in 0..TILE_ROWS {
                self.prefetch_output::<S, GROUPS>(simd, first_row + row, first_group);
            }

            let mut sums = [[simd.splat(0.0); GROUPS]; TILE_ROWS];
            let mut step = TileProduct::<S, FORMAT, GROUPS> { simd, blocks, tile, panel, upcoming };
            step.add_to(&mut sums);

            for row in 0..TILE_ROWS {
                if first_row + row < self.input.rows {
                    self.write_row(simd, first_row + row, first_group, sums[row]);
                }
            }
        }
    }

    /// Prefetches a panel's part of one output row.
    #[inline(always)]
    fn prefetch_output<S: Simd, const GROUPS: usize>(
        &self,
        simd: S,
        row: usize,
        first_group: usize,
    ) {
        let start = row * self.stride + first_group * LANES;

        // The row need not start on a cache line, so it can reach into one line more.
        for group in 0..=GROUPS {
            let address = self.output.as_ptr().wrapping_add(start + group * LANES);
            simd.prefetch_to_l2(address.cast());
        }
    }

    /// Adds the bias to one row's `sums`, and writes them to the output from `first_group` on.
    #[inline(always)]
    pub(crate) fn write_row<S: Simd, const GROUPS: usize>(
        &mut self,
        simd: S,
        row: usize,
        first_group: usize,
        sums: [S::Vector; GROUPS],
    ) {
        let bias = &self.weights.bias[first_group..][..GROUPS];
        let row_start = row * self.stride;
        let row_end = row_start + self.weights.outputs;
        let output = &mut self.output[row_start + first_group * LANES..row_end];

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
            // The row ends inside the last group, so the values are written one at a time.
            let mut lines = [[0.0; LANES]; GROUPS];
            for group in 0..GROUPS {
                lines[group] = simd.store(values[group]);
            }
            for (result, value) in output.iter_mut().zip(lines.as_flattened()) {
                *result = if self.write == Write::Add { *result + value } else { *value };
            }
        }
    }
}
