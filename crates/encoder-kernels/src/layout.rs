//! The packed layout, which all formats and instruction sets share.
//!
//! A 32-bit word holds one f32, two bf16 or four int8 values, and a line holds 16 words. A block is
//! the run of a row's values that fills one line.

pub(crate) const LANES: usize = 16;
/// Rows multiplied at once, but for tile registers, which take a whole 16.
pub(crate) const TILE_ROWS: usize = 6;

/// One cache line. Words of other formats travel as the bits of an f32.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [f32; LANES]);

/// The arithmetic of a product. Each runs on any CPU, and sums in f32.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Exact inputs.
    F32,
    /// Inputs rounded to bfloat16.
    Bf16,
    /// Inputs rounded to 8 bits, with one scale per 64 values on both sides.
    Int8,
}

impl Format {
    pub(crate) const fn block_values(self) -> usize {
        match self {
            Self::F32 => LANES,
            Self::Bf16 => 2 * LANES,
            Self::Int8 => 4 * LANES,
        }
    }

    /// Lines per block of an input tile: one per row, then int8's scales.
    pub(crate) const fn input_lines(self) -> usize {
        TILE_ROWS + matches!(self, Self::Int8) as usize
    }

    /// Lines per block of 16 outputs' weights: one per word, then int8's sums and scales.
    pub(crate) const fn weight_lines(self) -> usize {
        LANES + 2 * matches!(self, Self::Int8) as usize
    }
}

/// A borrowed matrix whose rows may be spaced apart.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    values: &'a [f32],
    pub(crate) count: usize,
    pub(crate) width: usize,
    stride: usize,
}

impl<'a> Rows<'a> {
    /// Rows of `width` values that follow one another.
    pub fn dense(values: &'a [f32], width: usize) -> Self {
        Self::strided(values, values.len() / width, width, width)
    }

    /// `count` rows of `width` values that start `stride` apart.
    pub fn strided(values: &'a [f32], count: usize, width: usize, stride: usize) -> Self {
        Self { values, count, width, stride }
    }

    #[inline(always)]
    pub(crate) fn row(&self, index: usize) -> &'a [f32] {
        &self.values[index * self.stride..][..self.width]
    }
}
