//! The packed input of a product.

use crate::isa::{Simd, Task};
use crate::layout::{INPUT_SCALES_LINE, LANES, Line, TILE_ROWS};
use crate::{Format, Isa, Prelude, Rows, quantise};

/// The input of a product, packed in the order that the product reads it.
///
/// An operand keeps its memory, so that it can be filled again and again without allocating.
#[derive(Debug)]
pub struct Operand {
    pub(crate) isa: Isa,
    pub(crate) format: Format,
    pub(crate) rows: usize,
    pub(crate) width: usize,
    /// The values, ordered by tile, then by block, then by row.
    pub(crate) lines: Vec<Line>,
    /// This holds one row between its prelude and its packing.
    row_buffer: Vec<f32>,
}

impl Operand {
    /// Creates an operand with no rows.
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            format: Format::F32,
            rows: 0,
            width: 0,
            lines: Vec::new(),
            row_buffer: Vec::new(),
        }
    }

    /// Passes each row of `input` through `prelude`, and packs it while it is still in the cache.
    pub fn fill(&mut self, format: Format, input: Rows, prelude: Prelude) {
        self.format = format;
        self.rows = input.count;
        self.width = input.width;

        let blocks = input.width.div_ceil(format.block_values());
        let tiles = input.count.div_ceil(self.tile_rows());
        let needed_lines = tiles * blocks * self.block_lines();
        self.lines.resize(needed_lines.max(self.lines.len()), Line::default());

        // The extra line leaves room to start the row on a cache line.
        self.row_buffer.clear();
        self.row_buffer.resize(blocks * format.block_values() + LANES, 0.0);

        self.isa.dispatch(Fill { operand: self, input, prelude, blocks });
    }

    /// Returns the number of rows in a tile, which is larger on tile registers.
    fn tile_rows(&self) -> usize {
        if self.format == Format::Bf16 && self.isa.has_tiles() { LANES } else { TILE_ROWS }
    }

    /// Returns the number of lines in a block of a tile: one per row, then int8's scales.
    fn block_lines(&self) -> usize {
        let scale_lines = self.format.input_lines() - TILE_ROWS;
        self.tile_rows() + scale_lines
    }
}

/// The loop of [`Operand::fill`], for an operand whose buffers are already large enough.
struct Fill<'a> {
    operand: &'a mut Operand,
    input: Rows<'a>,
    prelude: Prelude<'a>,
    /// The number of blocks in a row.
    blocks: usize,
}

impl Task for Fill<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let tile_rows = self.operand.tile_rows();
        let tile_lines = self.blocks * self.operand.block_lines();
        let Operand { format, lines, row_buffer, .. } = self.operand;

        // The buffer is aligned, so that no load or store spans two cache lines.
        let aligned_start = row_buffer.as_ptr().align_offset(size_of::<Line>()).min(LANES);
        let row_buffer = &mut row_buffer[aligned_start..][..self.blocks * format.block_values()];

        // The last tile is filled up with copies of the last row. Stale words there could be
        // subnormal numbers, which slow down vector registers, though not tile registers.
        let row_multiple = if tile_rows == TILE_ROWS { TILE_ROWS } else { 1 };
        for row in 0..self.input.count.next_multiple_of(row_multiple) {
            let source_row = row.min(self.input.count - 1);
            let mut values = self.input.row(source_row);

            // A row is packed from where it lies, unless it needs a prelude or padding.
            if !matches!(self.prelude, Prelude::None) || values.len() < row_buffer.len() {
                self.prelude.apply(simd, source_row, values, row_buffer);
                values = row_buffer;
            }

            let values = values.as_chunks::<LANES>().0;
            let tile = &mut lines[row / tile_rows * tile_lines..];
            let row_in_tile = row % tile_rows;
            match format {
                Format::F32 => pack_f32_row(values, tile, row_in_tile),
                Format::Bf16 => pack_bf16_row(simd, values, tile, tile_rows, row_in_tile),
                Format::Int8 => pack_int8_row(simd, values, tile, row_in_tile),
            }
        }
    }
}

/// Writes `values` as row number `row` of an f32 tile.
#[inline(always)]
fn pack_f32_row(values: &[[f32; LANES]], tile: &mut [Line], row: usize) {
    for (block, line) in tile.chunks_exact_mut(TILE_ROWS).zip(values) {
        block[row] = Line(*line);
    }
}

/// Writes `values` as row number `row` of a bf16 tile that has `tile_rows` rows.
#[inline(always)]
fn pack_bf16_row(
    simd: impl Simd,
    values: &[[f32; LANES]],
    tile: &mut [Line],
    tile_rows: usize,
    row: usize,
) {
    for (block, [low, high]) in values.as_chunks().0.iter().enumerate() {
        tile[block * tile_rows + row] = simd.pair_bf16(low, high);
    }
}

/// Writes `values` and their scales as row number `row` of an int8 tile.
#[inline(always)]
fn pack_int8_row(simd: impl Simd, values: &[[f32; LANES]], tile: &mut [Line], row: usize) {
    const BLOCK_LINES: usize = Format::Int8.input_lines();
    let source_blocks = values.as_chunks().0;

    // A scale takes a long chain of dependent steps. With a short loop for the scales alone, the
    // CPU can work on several of them at once.
    for (block, source) in tile.chunks_exact_mut(BLOCK_LINES).zip(source_blocks) {
        block[INPUT_SCALES_LINE].0[row] = quantise::int8_scale::<false>(simd, source);
    }

    for (block, source) in tile.chunks_exact_mut(BLOCK_LINES).zip(source_blocks) {
        let scale = block[INPUT_SCALES_LINE].0[row];
        block[row] = quantise::to_int8::<false>(simd, source, scale);
    }
}
