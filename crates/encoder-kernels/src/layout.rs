//! The packed layout, which all formats and instruction sets share.
//!
//! The crate uses these terms throughout:
//!
//! - A **word** is 32 bits. It holds one f32, two bf16 or four int8 values.
//! - A **line** is 16 words, which fill one cache line. A word's place in its line is its **lane**.
//! - A **block** is a run of a row's values that fills one line: 16, 32 or 64 values.
//! - A **tile** is the few rows of the input that are multiplied at once.
//! - A **group** is 16 outputs of a layer, whose weights lie side by side, one output to a lane.
//! - A **panel** is the weights of the few groups that are multiplied at once.

/// The number of words in a line.
pub(crate) const LANES: usize = 16;

/// The number of rows in a tile, chosen so that a tile's sums fit in the vector registers.
/// Intel's tile registers (AMX) take 16 rows instead.
pub(crate) const TILE_ROWS: usize = 6;

/// In a block of int8 weights, this line holds each output's negated sums of weights.
pub(crate) const WEIGHT_SUMS_LINE: usize = LANES;

/// In a block of int8 weights, this line holds each output's scale.
pub(crate) const WEIGHT_SCALES_LINE: usize = LANES + 1;

/// In a block of an int8 input tile, this line holds each row's scale.
pub(crate) const INPUT_SCALES_LINE: usize = TILE_ROWS;

/// One cache line of words. A word of bf16 or int8 values is stored as the bits of an f32.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [f32; LANES]);

/// The number format of a product's inputs. Every format runs on any CPU, and sums in f32.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Weights and inputs are not rounded.
    F32,
    /// Weights and inputs are rounded to bfloat16.
    Bf16,
    /// Weights and inputs are rounded to 8 bits, with one scale for every 64 values.
    Int8,
}

impl Format {
    /// Returns the number of values in a block.
    pub(crate) const fn block_values(self) -> usize {
        match self {
            Self::F32 => LANES,
            Self::Bf16 => 2 * LANES,
            Self::Int8 => 4 * LANES,
        }
    }

    /// Returns the number of lines in a block of an input tile: one per row, then int8's scales.
    pub(crate) const fn input_lines(self) -> usize {
        TILE_ROWS + matches!(self, Self::Int8) as usize
    }

    /// Returns the number of lines in a block of a group's weights: one per word, then int8's sums
    /// and scales.
    pub(crate) const fn weight_lines(self) -> usize {
        LANES + 2 * matches!(self, Self::Int8) as usize
    }
}

/// A borrowed row-major matrix, which may have gaps between its rows.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    values: &'a [f32],
    pub(crate) count: usize,
    pub(crate) width: usize,
    stride: usize,
}

impl<'a> Rows<'a> {
    /// Views `values` as rows of `width` values, with no gaps between them.
    pub fn dense(values: &'a [f32], width: usize) -> Self {
        Self::strided(values, values.len() / width, width, width)
    }

    /// Views `values` as `count` rows of `width` values, whose starts are `stride` values apart.
    pub fn strided(values: &'a [f32], count: usize, width: usize, stride: usize) -> Self {
        Self { values, count, width, stride }
    }

    #[inline(always)]
    pub(crate) fn row(&self, index: usize) -> &'a [f32] {
        &self.values[index * self.stride..][..self.width]
    }
}
