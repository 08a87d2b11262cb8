//! The packed layout, which all formats and instruction sets share.
//!
//! The crate uses these terms throughout:
//!
//! - A **word** is 32 bits. It holds one f32, two bf16 or int16 values, or four int8 values.
//! - A **line** is 16 words, which fill one cache line. A word's place in its line is its **lane**.
//! - A **block** is a run of a row's values that fills one line: 16, 32 or 64 values.
//! - A **span** is a run of blocks of integers that share one scale.
//! - A **tile** is the few rows of the input that are multiplied at once.
//! - A **group** is 16 outputs of a layer, whose weights lie side by side, one output to a lane.
//! - A **panel** is the weights of the few groups that are multiplied at once.

/// The number of words in a line.
pub(crate) const LANES: usize = 16;

/// The number of rows in a tile, chosen so that a tile's sums fit in the vector registers.
/// Intel's tile registers (AMX) take 16 rows instead.
pub(crate) const TILE_ROWS: usize = 6;

/// The number of values in a span of int16 or of rotated int8.
pub(crate) const SPAN_VALUES: usize = 256;

/// In the first block of a span of weights, this line holds each output's scale.
pub(crate) const WEIGHT_SCALES_LINE: usize = LANES;

/// In a block of int8 weights, this line holds each output's negated sums of weights.
pub(crate) const WEIGHT_SUMS_LINE: usize = LANES + 1;

/// In the first block of a span of an input tile, this line holds each row's scale.
pub(crate) const INPUT_SCALES_LINE: usize = TILE_ROWS;

/// One cache line of words. A word of any other format is stored as the bits of an f32.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [f32; LANES]);

/// The number format of a product's weights and inputs. Every format runs on any CPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The values are not rounded.
    F32,
    /// The values are rounded to bfloat16.
    Bf16,
    /// The values are rounded to 8 bits, with one scale for every 64 of them.
    Int8,
    /// Every 256 values are rotated by a Hadamard transform, and rounded to 8 bits with one scale.
    RotatedInt8,
    /// The values are rounded to 16 bits, with one scale for every 256 of them.
    Int16,
}

impl Format {
    /// Every format, in the order in which they are declared.
    pub(crate) const ALL: [Self; 5] =
        [Self::F32, Self::Bf16, Self::Int8, Self::RotatedInt8, Self::Int16];

    pub(crate) const fn is_int8(self) -> bool {
        matches!(self, Self::Int8 | Self::RotatedInt8)
    }

    pub(crate) const fn is_integer(self) -> bool {
        self.is_int8() || matches!(self, Self::Int16)
    }

    /// Returns the number of values in a block.
    pub(crate) const fn block_values(self) -> usize {
        match self {
            Self::F32 => LANES,
            Self::Bf16 | Self::Int16 => 2 * LANES,
            Self::Int8 | Self::RotatedInt8 => 4 * LANES,
        }
    }

    /// Returns the number of blocks in a span.
    pub(crate) const fn span_blocks(self) -> usize {
        match self {
            Self::RotatedInt8 | Self::Int16 => SPAN_VALUES / self.block_values(),
            Self::F32 | Self::Bf16 | Self::Int8 => 1,
        }
    }

    /// Returns the number of blocks in a row of `width` values. A rotation needs whole spans.
    pub(crate) const fn blocks(self, width: usize) -> usize {
        let blocks = width.div_ceil(self.block_values());
        match self {
            Self::RotatedInt8 => blocks.next_multiple_of(self.span_blocks()),
            _ => blocks,
        }
    }

    /// Returns the number of lines in a block of an input tile: one per row, then any scales.
    pub(crate) const fn input_lines(self) -> usize {
        TILE_ROWS + self.is_integer() as usize
    }

    /// Returns the number of lines in a block of a group's weights: one per word, then any scales
    /// and int8's sums.
    pub(crate) const fn weight_lines(self) -> usize {
        LANES + self.is_integer() as usize + self.is_int8() as usize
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
