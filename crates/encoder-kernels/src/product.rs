//! The matrix product on vector registers.
//!
//! A panel of weights stays in the cache while every tile of input rows is multiplied by it. The
//! terms are defined in [`crate::layout`].

// The compiler unrolls loops over constant ranges of indices, which keeps a tile in registers.
#![allow(clippy::needless_range_loop)]

use crate::isa::{Simd, Task};
use crate::layout::{
    INPUT_SCALES_LINE, LANES, Line, TILE_ROWS, WEIGHT_SCALES_LINE, WEIGHT_SUMS_LINE,
};
use crate::{Format, Operand};

/// The number of groups in a panel, on an instruction set that has the registers for several.
const WIDE_PANEL_GROUPS: usize = 4;

/// Weights are prefetched from the second-level cache this many lines before they are used.
const PREFETCH_DISTANCE: usize = 6;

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

/// The running sums of one tile and one panel, with a vector for each row and group.
type Sums<S, const GROUPS: usize> = [[<S as Simd>::Vector; GROUPS]; TILE_ROWS];

impl Task for Product<'_> {
    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        match self.weights.format {
            Format::F32 => self.multiply::<S, { Format::F32 as u8 }>(simd),
            Format::Bf16 => self.multiply::<S, { Format::Bf16 as u8 }>(simd),
            Format::Int8 => self.multiply::<S, { Format::Int8 as u8 }>(simd),
        }
    }
}

/// Turns `format as u8` back into the format. Kernels take that number as their `FORMAT`, because
/// an enum cannot be a const parameter.
const fn format_of(number: u8) -> Format {
    [Format::F32, Format::Bf16, Format::Int8][number as usize]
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
        let format = const { format_of(FORMAT) };
        let blocks = self.weights.blocks;
        let group_lines = blocks * format.weight_lines();
        let panel = &self.weights.lines[first_group * group_lines..][..GROUPS * group_lines];
        let tiles = self.input.lines.chunks_exact(blocks * format.input_lines());

        // The next panel is prefetched from main memory, a few lines with each block of this one.
        let mut line_to_prefetch = panel.as_ptr_range().end;
        let next_panel_end = line_to_prefetch.wrapping_add(panel.len());

        for (first_row, tile) in (0..self.input.rows).step_by(TILE_ROWS).zip(tiles) {
            let mut sums = &mut [[simd.splat(0.0); GROUPS]; TILE_ROWS];
            if const { matches!(format_of(FORMAT), Format::Int8) } {
                // The integer sums take all the registers, so these sums are pinned to one place
                // on the stack. The compiler would keep two copies, and move them for each block.
                sums = std::hint::black_box(sums);
            }

            for (block, inputs) in tile.chunks_exact(format.input_lines()).enumerate() {
                let mut weights = [panel; GROUPS];
                for group in 0..GROUPS {
                    let start = group * group_lines + block * format.weight_lines();
                    weights[group] = &panel[start..][..format.weight_lines()];
                }

                if line_to_prefetch < next_panel_end {
                    for _ in 0..GROUPS {
                        simd.prefetch_to_l2(line_to_prefetch);
                        line_to_prefetch = line_to_prefetch.wrapping_add(1);
                    }
                }

                // Each of the first blocks also prefetches one row of this tile's output.
                if block < TILE_ROWS {
                    self.prefetch_output::<S, GROUPS>(simd, first_row + block, first_group);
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

/// Adds the products of one block of a tile and one block of a panel to the f32 `sums`.
#[inline(always)]
fn add_block<S: Simd, const FORMAT: u8, const GROUPS: usize>(
    simd: S,
    sums: &mut Sums<S, GROUPS>,
    inputs: &[Line],
    weights: [&[Line]; GROUPS],
) {
    if const { !matches!(format_of(FORMAT), Format::Int8) } {
        add_word_products::<S, FORMAT, GROUPS>(simd, sums, inputs, weights);
        return;
    }

    // An int8 block is first summed in integers, from a start that cancels the inputs' offset.
    let mut starts = [simd.splat(0.0); GROUPS];
    for group in 0..GROUPS {
        starts[group] = simd.start_int8(simd.load(&weights[group][WEIGHT_SUMS_LINE].0));
    }
    let mut integer_sums = [starts; TILE_ROWS];
    add_word_products::<S, FORMAT, GROUPS>(simd, &mut integer_sums, inputs, weights);

    // Each integer sum is then multiplied by the scales of its weights and of its inputs.
    for row in 0..TILE_ROWS {
        let input_scale = simd.splat(inputs[INPUT_SCALES_LINE].0[row]);
        for group in 0..GROUPS {
            let block_sums = simd.finish_int8(integer_sums[row][group]);
            let weight_scales = simd.load(&weights[group][WEIGHT_SCALES_LINE].0);
            let scaled = simd.mul(block_sums, weight_scales);
            sums[row][group] = simd.dot_f32(sums[row][group], scaled, input_scale);
        }
    }
}

/// Multiplies each word of a block of inputs by its weights, and adds the products to `sums`.
///
/// This is the innermost loop. For int8, `sums` holds integers, and no scale is applied.
#[inline(always)]
fn add_word_products<S: Simd, const FORMAT: u8, const GROUPS: usize>(
    simd: S,
    sums: &mut Sums<S, GROUPS>,
    inputs: &[Line],
    weights: [&[Line]; GROUPS],
) {
    for word in 0..LANES {
        let mut word_weights = [simd.splat(0.0); GROUPS];
        for group in 0..GROUPS {
            word_weights[group] = simd.load(&weights[group][word].0);

            let upcoming = weights[group].as_ptr().wrapping_add(word + PREFETCH_DISTANCE);
            simd.prefetch_to_l1(upcoming);
        }

        for row in 0..TILE_ROWS {
            let input = simd.splat(inputs[row].0[word]);
            for group in 0..GROUPS {
                let sum = sums[row][group];
                let weight = word_weights[group];
                sums[row][group] = match const { format_of(FORMAT) } {
                    Format::F32 => simd.dot_f32(sum, input, weight),
                    Format::Bf16 => simd.dot_bf16(sum, input, weight),
                    Format::Int8 => simd.dot_int8(sum, input, weight),
                };
            }
        }
    }
}
