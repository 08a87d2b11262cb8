use crate::isa::{Simd, Task};
use crate::layout::{LANES, Line, TILE_ROWS};
use crate::{Format, Isa, Prelude, Rows, encode};

/// The input of a product, packed by tile, then block, then row. It is filled again and again.
#[derive(Debug)]
pub struct Operand {
    pub(crate) isa: Isa,
    pub(crate) format: Format,
    pub(crate) rows: usize,
    pub(crate) width: usize,
    pub(crate) lines: Vec<Line>,
    row: Vec<f32>,
}

impl Operand {
    /// An operand with no rows.
    pub fn new(isa: Isa) -> Self {
        Self { isa, format: Format::F32, rows: 0, width: 0, lines: Vec::new(), row: Vec::new() }
    }

    fn tile_rows(&self) -> usize {
        if self.format == Format::Bf16 && self.isa.has_tiles() { LANES } else { TILE_ROWS }
    }

    /// Lines per block of a tile: one per row, then int8's scales.
    fn block_lines(&self) -> usize {
        self.format.input_lines() - TILE_ROWS + self.tile_rows()
    }

    /// Passes each row of `input` through `prelude` and packs it, while it is still in the cache.
    pub fn fill(&mut self, format: Format, input: Rows, prelude: Prelude) {
        (self.format, self.rows, self.width) = (format, input.count, input.width);
        let blocks = input.width.div_ceil(format.block_values());
        let lines = input.count.div_ceil(self.tile_rows()) * blocks * self.block_lines();
        self.lines.resize(lines.max(self.lines.len()), Line::default());
        self.row.clear();
        self.row.resize(blocks * format.block_values() + LANES, 0.0);
        self.isa.dispatch(Fill { operand: self, input, prelude, blocks });
    }
}

struct Fill<'a> {
    operand: &'a mut Operand,
    input: Rows<'a>,
    prelude: Prelude<'a>,
    blocks: usize,
}

impl Task for Fill<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (tile_rows, block_lines) = (self.operand.tile_rows(), self.operand.block_lines());
        let Operand { format, lines, row, .. } = self.operand;
        // Aligned, so that no access spans two cache lines.
        let skip = row.as_ptr().align_offset(size_of::<Line>()).min(LANES);
        let row = &mut row[skip..][..self.blocks * format.block_values()];
        let tile_lines = self.blocks * block_lines;
        // Spare rows repeat the last one: stale words could be subnormals, which are slow but on tiles.
        let spare = if tile_rows == TILE_ROWS { TILE_ROWS } else { 1 };
        for index in 0..self.input.count.next_multiple_of(spare) {
            let source = index.min(self.input.count - 1);
            let mut values = self.input.row(source);
            if !matches!(self.prelude, Prelude::None) || values.len() < row.len() {
                self.prelude.apply(simd, source, values, row);
                values = row;
            }
            let tile = &mut lines[index / tile_rows * tile_lines..];
            let (values, slot) = (values.as_chunks::<LANES>().0, index % tile_rows);
            match format {
                Format::F32 => {
                    for (block, values) in tile.chunks_exact_mut(TILE_ROWS).zip(values) {
                        block[slot] = Line(*values);
                    }
                }
                Format::Bf16 => {
                    for (block, [low, high]) in values.as_chunks().0.iter().enumerate() {
                        tile[block * tile_rows + slot] = simd.pair_bf16(low, high);
                    }
                }
                Format::Int8 => {
                    // Two passes: a scale is a long chain of steps, and short loops let several overlap.
                    for (block, values) in
                        tile.chunks_exact_mut(TILE_ROWS + 1).zip(values.as_chunks().0)
                    {
                        block[TILE_ROWS].0[slot] = encode::int8_scale::<false>(simd, values);
                    }
                    for (block, values) in
                        tile.chunks_exact_mut(TILE_ROWS + 1).zip(values.as_chunks().0)
                    {
                        block[slot] = encode::int8::<false>(simd, values, block[TILE_ROWS].0[slot]);
                    }
                }
            }
        }
    }
}
