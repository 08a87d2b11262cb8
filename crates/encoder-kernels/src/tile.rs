//! Multiplies one tile of input rows by one panel of weights, in registers.
//!
//! Every instruction set adds the same numbers in the same order, and integer sums are exact. So
//! the results are the same on all of them, as long as they have a fused multiply-add.

// The compiler unrolls loops over constant ranges of indices, which keeps a tile in registers.
#![allow(clippy::needless_range_loop)]

use std::hint::black_box;
use std::ops::Range;

use crate::Format;
use crate::isa::{Block, Simd, Sums};
use crate::layout::{INPUT_SCALES_LINE, Line, TILE_ROWS, WEIGHT_SCALES_LINE, WEIGHT_SUMS_LINE};

/// The operands of one step of a product.
///
/// `FORMAT` is a [`Format`] as a number, because an enum cannot be a const parameter.
pub(crate) struct TileProduct<'a, S, const FORMAT: u8, const GROUPS: usize> {
    pub simd: S,
    /// The number of blocks in a row.
    pub blocks: usize,
    pub tile: &'a [Line],
    pub panel: &'a [Line],
    /// These lines of the next panel are still to be prefetched from main memory.
    pub upcoming: &'a mut Range<*const Line>,
}

impl<'a, S: Simd, const FORMAT: u8, const GROUPS: usize> TileProduct<'a, S, FORMAT, GROUPS> {
    const FORMAT: Format = Format::ALL[FORMAT as usize];

    /// Adds the dot product of each row with each output's weights to `sums`.
    #[inline(always)]
    pub(crate) fn add_to(&mut self, sums: &mut Sums<S, GROUPS>) {
        if const { Self::FORMAT.is_integer() } {
            self.add_integers(sums);
        } else {
            self.add_floats(sums);
        }
    }

    #[inline(always)]
    fn add_floats(&mut self, sums: &mut Sums<S, GROUPS>) {
        let simd = self.simd;

        for index in 0..self.blocks {
            let block = self.visit(index, 1).block(0);
            simd.add_word_products(
                sums,
                block,
                #[inline(always)]
                |sum, input, weights| match Self::FORMAT {
                    Format::Bf16 => simd.dot_bf16(sum, input, weights),
                    _ => simd.dot_f32(sum, input, weights),
                },
            );
        }
    }

    /// Sums each span in integers, and then multiplies by the scales of its weights and inputs.
    #[inline(always)]
    fn add_integers(&mut self, sums: &mut Sums<S, GROUPS>) {
        let simd = self.simd;

        // The integer sums take all the registers, so these sums are pinned to one place on the
        // stack. The compiler would keep two copies, and move them for each span.
        let sums = black_box(sums);

        for first in (0..self.blocks).step_by(Self::FORMAT.span_blocks()) {
            // Only in int16 can a row's last span be shorter than the others.
            let mut length = Self::FORMAT.span_blocks();
            if const { !Self::FORMAT.is_int8() } {
                length = length.min(self.blocks - first);
            }

            let span = self.visit(first, length);
            let totals = if const { !Self::FORMAT.is_int8() } {
                span.sum_int16(simd)
            } else if S::SUMS_INT8_IN_16_BITS {
                span.sum_int8_by_block(simd)
            } else {
                span.sum_int8(simd)
            };

            let block = span.block(0);
            for row in 0..TILE_ROWS {
                let input_scale = simd.splat(block.inputs[INPUT_SCALES_LINE].0[row]);
                for group in 0..GROUPS {
                    let weight_scales = simd.load(&block.weights[group][WEIGHT_SCALES_LINE].0);
                    let scaled = simd.mul(simd.to_f32(totals[row][group]), weight_scales);
                    sums[row][group] = simd.dot_f32(sums[row][group], scaled, input_scale);
                }
            }
        }
    }

    /// Returns the blocks that are about to be multiplied, and prefetches part of the next panel.
    #[inline(always)]
    fn visit(&mut self, first: usize, length: usize) -> Blocks<'a, FORMAT, GROUPS> {
        if !self.upcoming.is_empty() {
            for _ in 0..length * GROUPS {
                self.simd.prefetch_to_l2(self.upcoming.start);
                self.upcoming.start = self.upcoming.start.wrapping_add(1);
            }
        }

        let input_lines = Self::FORMAT.input_lines();
        let weight_lines = Self::FORMAT.weight_lines();

        let mut weights = [self.panel; GROUPS];
        for group in 0..GROUPS {
            let start = (group * self.blocks + first) * weight_lines;
            weights[group] = &self.panel[start..][..length * weight_lines];
        }
        let inputs = &self.tile[first * input_lines..][..length * input_lines];
        Blocks { length, inputs, weights }
    }
}

/// A run of a tile's blocks, and the same run of each group's weights.
#[derive(Clone, Copy)]
struct Blocks<'a, const FORMAT: u8, const GROUPS: usize> {
    length: usize,
    inputs: &'a [Line],
    weights: [&'a [Line]; GROUPS],
}

impl<'a, const FORMAT: u8, const GROUPS: usize> Blocks<'a, FORMAT, GROUPS> {
    const FORMAT: Format = Format::ALL[FORMAT as usize];

    #[inline(always)]
    fn block(self, index: usize) -> Block<'a, GROUPS> {
        let input_lines = Self::FORMAT.input_lines();
        let weight_lines = Self::FORMAT.weight_lines();

        let mut weights = self.weights;
        for group in 0..GROUPS {
            weights[group] = &weights[group][index * weight_lines..][..weight_lines];
        }
        Block { inputs: &self.inputs[index * input_lines..][..input_lines], weights }
    }

    /// Returns the integer sums of a span of int16.
    #[inline(always)]
    fn sum_int16<S: Simd>(self, simd: S) -> Sums<S, GROUPS> {
        let mut totals = [[simd.splat(0.0); GROUPS]; TILE_ROWS];
        for index in 0..self.length {
            simd.add_word_products(
                &mut totals,
                self.block(index),
                #[inline(always)]
                |sum, input, weights| simd.dot_int16(sum, input, weights),
            );
        }
        totals
    }

    /// Returns the integer sums of a span of int8.
    #[inline(always)]
    fn sum_int8<S: Simd>(self, simd: S) -> Sums<S, GROUPS> {
        let mut starts = [simd.splat(0.0); GROUPS];
        for index in 0..self.length {
            let block_starts = int8_starts(simd, self.block(index));
            for group in 0..GROUPS {
                starts[group] = simd.add_integers(starts[group], block_starts[group]);
            }
        }

        let mut totals = [starts; TILE_ROWS];
        for index in 0..self.length {
            simd.add_int8_products(&mut totals, self.block(index));
        }
        simd.finish_int8(totals)
    }

    /// Does what [`sum_int8`](Self::sum_int8) does, where a sum can hold only one block.
    #[inline(always)]
    fn sum_int8_by_block<S: Simd>(self, simd: S) -> Sums<S, GROUPS> {
        let mut totals = sum_int8_block(simd, self.block(0));

        for index in 1..self.length {
            // These totals are pinned to the stack too.
            let totals = black_box(&mut totals);
            let block_sums = sum_int8_block(simd, self.block(index));

            for row in 0..TILE_ROWS {
                for group in 0..GROUPS {
                    let total = &mut totals[row][group];
                    *total = simd.add_integers(*total, block_sums[row][group]);
                }
            }
        }
        totals
    }
}

#[inline(always)]
fn sum_int8_block<S: Simd, const GROUPS: usize>(simd: S, block: Block<GROUPS>) -> Sums<S, GROUPS> {
    let mut sums = [int8_starts(simd, block); TILE_ROWS];
    simd.add_int8_products(&mut sums, block);
    simd.finish_int8(sums)
}

/// Returns, for each group, the start of a block's sum that cancels the inputs' offset.
#[inline(always)]
fn int8_starts<S: Simd, const GROUPS: usize>(simd: S, block: Block<GROUPS>) -> [S::Vector; GROUPS] {
    let mut starts = [simd.splat(0.0); GROUPS];
    for group in 0..GROUPS {
        starts[group] = simd.start_int8(simd.load(&block.weights[group][WEIGHT_SUMS_LINE].0));
    }
    starts
}
