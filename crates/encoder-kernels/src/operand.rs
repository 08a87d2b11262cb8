//! The packed input of a product.

use crate::isa::{Simd, Task};
use crate::layout::{INPUT_SCALES_LINE, LANES, Line, SPAN_VALUES, TILE_ROWS};
use crate::rowwise::sum_of_squares;
use crate::{Format, Isa, Prelude, Rows, quantise, rotation};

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
    /// This holds one row after its prelude, followed by that row after its rotation.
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

        let blocks = format.blocks(input.width);
        let tiles = input.count.div_ceil(self.tile_rows());
        let needed_lines = tiles * blocks * self.block_lines();
        self.lines.resize(needed_lines.max(self.lines.len()), Line::default());

        // The extra line leaves room to start the row on a cache line.
        self.row_buffer.clear();
        self.row_buffer.resize(2 * blocks * format.block_values() + LANES, 0.0);

        self.isa.dispatch(Fill { operand: self, input, prelude, blocks });
    }

    /// Returns the number of rows in a tile, which is larger on tile registers.
    fn tile_rows(&self) -> usize {
        if self.format == Format::Bf16 && self.isa.has_tiles() { LANES } else { TILE_ROWS }
    }

    /// Returns the number of lines in a block of a tile: one per row, then any scales.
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
        let padded_width = self.blocks * format.block_values();
        let (row_buffer, rotated) = row_buffer[aligned_start..].split_at_mut(padded_width);
        let rotated = rotated[..padded_width].as_chunks_mut::<LANES>().0;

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
                Format::Int16 => pack_int16_row(simd, values, tile, row_in_tile),
                Format::Int8 => pack_int8_row(simd, Format::Int8, values, tile, row_in_tile),
                Format::RotatedInt8 => {
                    rotation::rotate(simd, values, rotated);
                    pack_int8_row(simd, Format::RotatedInt8, rotated, tile, row_in_tile);
                }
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

/// Writes `values` and their scales as row number `row` of an int16 tile.
#[inline(always)]
fn pack_int16_row(simd: impl Simd, values: &[[f32; LANES]], tile: &mut [Line], row: usize) {
    const BLOCK_LINES: usize = Format::Int16.input_lines();
    const SPAN_LINES: usize = Format::Int16.span_blocks() * BLOCK_LINES;

    for (span, source) in tile.chunks_mut(SPAN_LINES).zip(values.chunks(SPAN_VALUES / LANES)) {
        let scale = quantise::int16_scale(sum_of_squares(simd, source.as_flattened(), 0.0));
        span[INPUT_SCALES_LINE].0[row] = scale;

        let inverse_scale = simd.splat(scale.recip());
        for (block, [low, high]) in span.chunks_exact_mut(BLOCK_LINES).zip(source.as_chunks().0) {
            block[row] = quantise::to_int16(simd, low, high, inverse_scale);
        }
    }
}

/// Writes `values` and their scales as row number `row` of a tile in one of the int8 formats.
#[inline(always)]
fn pack_int8_row<S: Simd>(
    simd: S,
    format: Format,
    values: &[[f32; LANES]],
    tile: &mut [Line],
    row: usize,
) {
    let span_lines = format.span_blocks() * format.input_lines();
    let source_spans = values.as_chunks().0.chunks_exact(format.span_blocks());

    // A scale takes a long chain of dependent steps. With a short loop for the scales alone, the
    // CPU can work on several of them at once.
    for (span, source) in tile.chunks_exact_mut(span_lines).zip(source_spans.clone()) {
        span[INPUT_SCALES_LINE].0[row] = quantise::int8_scale::<false>(simd, source);
    }

    for (span, source) in tile.chunks_exact_mut(span_lines).zip(source_spans) {
        let scale = span[INPUT_SCALES_LINE].0[row];
        for (block, values) in span.chunks_exact_mut(format.input_lines()).zip(source) {
            block[row] = quantise::to_int8::<S, false>(simd, values, scale);
        }
    }
}
