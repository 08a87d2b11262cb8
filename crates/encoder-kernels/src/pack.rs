//! Rounds a layer's weights to their format, and writes them in the order that a product reads.
//!
//! That order is by group of 16 outputs, then by block, then by word.

use crate::isa::{Simd, Task};
use crate::layout::{LANES, Line, SPAN_VALUES, WEIGHT_SCALES_LINE, WEIGHT_SUMS_LINE};
use crate::rowwise::sum_of_squares;
use crate::{Format, Rows, quantise, rotation};

/// The weights of a layer, with the place that they are packed to.
pub(crate) struct Packing<'a> {
    pub weights: Rows<'a>,
    pub format: Format,
    /// The number of lines that one group's weights take.
    pub group_lines: usize,
    /// The packed weights, which must be zero at the start.
    pub packed: &'a mut [Line],
}

/// Packs a matrix that has one row of weights per output.
pub(crate) struct PackRows<'a>(pub Packing<'a>);

impl Task for PackRows<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Packing { weights, format, group_lines, packed } = self.0;

        let line_count = format.blocks(weights.width) * format.block_values() / LANES;
        let mut padded = vec![[0.0; LANES]; line_count];
        let mut rotated = padded.clone();

        for output in 0..weights.count {
            let group = &mut packed[output / LANES * group_lines..][..group_lines];
            let mut column = Column { group, lane: output % LANES, format };
            padded.as_flattened_mut()[..weights.width].copy_from_slice(weights.row(output));

            match format {
                Format::F32 => column.write_f32(&padded),
                Format::Bf16 => column.write_bf16(simd, &padded),
                Format::Int16 => column.write_int16(simd, &padded),
                Format::Int8 => column.write_int8(simd, &padded, 1.0),
                Format::RotatedInt8 => {
                    rotation::rotate(simd, &padded, &mut rotated);
                    column.write_int8(simd, &rotated, rotation::GAIN);
                }
            }
        }

        if format.is_int8() {
            for block in packed.chunks_exact_mut(format.weight_lines()) {
                simd.arrange_int8_weights(&mut block[..LANES]);
            }
        }
    }
}

/// The place of one output's weights: one lane of each line of its group.
struct Column<'a> {
    group: &'a mut [Line],
    lane: usize,
    format: Format,
}

impl Column<'_> {
    #[inline(always)]
    fn write_f32(&mut self, weights: &[[f32; LANES]]) {
        for (block, line) in weights.iter().enumerate() {
            self.set_words(block, Line(*line));
        }
    }

    #[inline(always)]
    fn write_bf16(&mut self, simd: impl Simd, weights: &[[f32; LANES]]) {
        for (block, [low, high]) in weights.as_chunks().0.iter().enumerate() {
            self.set_words(block, simd.pair_bf16(low, high));
        }
    }

    #[inline(always)]
    fn write_int16(&mut self, simd: impl Simd, weights: &[[f32; LANES]]) {
        for (span, lines) in weights.chunks(SPAN_VALUES / LANES).enumerate() {
            let first_block = span * Format::Int16.span_blocks();
            let scale = quantise::int16_scale(sum_of_squares(simd, lines.as_flattened(), 0.0));
            self.set(first_block, WEIGHT_SCALES_LINE, scale);

            let inverse_scale = simd.splat(scale.recip());
            for (block, [low, high]) in (first_block..).zip(lines.as_chunks().0) {
                self.set_words(block, quantise::to_int16(simd, low, high, inverse_scale));
            }
        }
    }

    /// Writes int8 weights. Their scales are divided by `gain`, which undoes a rotation's.
    #[inline(always)]
    fn write_int8<S: Simd>(&mut self, simd: S, weights: &[[f32; LANES]], gain: f32) {
        let span_blocks = self.format.span_blocks();

        for (span, blocks) in weights.as_chunks().0.chunks(span_blocks).enumerate() {
            let first_block = span * span_blocks;
            let scale = quantise::int8_scale::<true>(simd, blocks);
            self.set(first_block, WEIGHT_SCALES_LINE, scale / gain);

            for (block, values) in (first_block..).zip(blocks) {
                let words = quantise::to_int8::<S, true>(simd, values, scale);
                self.set(block, WEIGHT_SUMS_LINE, quantise::negated_sums(&words));
                self.set_words(block, words);
            }
        }
    }

    /// Writes each of a block's words to a line of its own.
    #[inline(always)]
    fn set_words(&mut self, block: usize, words: Line) {
        let lines = &mut self.group[block * self.format.weight_lines()..][..LANES];
        for (line, word) in lines.iter_mut().zip(words.0) {
            line.0[self.lane % LANES] = word;
        }
    }

    #[inline(always)]
    fn set(&mut self, block: usize, line: usize, word: f32) {
        self.group[block * self.format.weight_lines() + line].0[self.lane] = word;
    }
}

/// Packs a matrix that has one column of weights per output, in any format but int8.
pub(crate) struct PackColumns<'a>(pub Packing<'a>);

impl Task for PackColumns<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Packing { weights, format, group_lines, packed } = self.0;

        for group in 0..weights.width.div_ceil(LANES) {
            let source = GroupSource { weights, group };
            let lines = &mut packed[group * group_lines..][..group_lines];

            match format {
                Format::F32 => source.write_f32(lines),
                Format::Bf16 => source.write_bf16(simd, lines),
                Format::Int16 => source.write_int16(simd, lines),
                Format::Int8 | Format::RotatedInt8 => panic!("int8 is packed only from rows"),
            }
        }
    }
}

/// The 16 columns of a matrix that hold one group's weights.
struct GroupSource<'a> {
    weights: Rows<'a>,
    group: usize,
}

impl GroupSource<'_> {
    #[inline(always)]
    fn write_f32(&self, lines: &mut [Line]) {
        for (input, line) in lines.iter_mut().enumerate() {
            *line = Line(self.weights_of(input));
        }
    }

    #[inline(always)]
    fn write_bf16(&self, simd: impl Simd, lines: &mut [Line]) {
        for (block, lines) in lines.chunks_exact_mut(LANES).enumerate() {
            for (input, line) in (2 * LANES * block..).zip(lines) {
                *line = simd.pair_bf16(&self.weights_of(input), &self.weights_of(input + LANES));
            }
        }
    }

    #[inline(always)]
    fn write_int16(&self, simd: impl Simd, lines: &mut [Line]) {
        const BLOCK_LINES: usize = Format::Int16.weight_lines();
        const SPAN_LINES: usize = Format::Int16.span_blocks() * BLOCK_LINES;

        for (span, lines) in lines.chunks_mut(SPAN_LINES).enumerate() {
            let span_start = span * SPAN_VALUES;
            let scales = self.int16_scales(simd, span_start);
            let inverse_scales = simd.load(&scales.map(f32::recip));
            lines[WEIGHT_SCALES_LINE] = Line(scales);

            for (block, lines) in lines.chunks_exact_mut(BLOCK_LINES).enumerate() {
                let block_start = span_start + 2 * LANES * block;
                for (input, line) in (block_start..).zip(&mut lines[..LANES]) {
                    let low = self.weights_of(input);
                    let high = self.weights_of(input + LANES);
                    *line = quantise::to_int16(simd, &low, &high, inverse_scales);
                }
            }
        }
    }

    /// Returns each output's scale for the span of inputs from `span_start` on.
    #[inline(always)]
    fn int16_scales(&self, simd: impl Simd, span_start: usize) -> [f32; LANES] {
        let mut squares = simd.splat(0.0);
        for input in span_start..self.weights.count.min(span_start + SPAN_VALUES) {
            let weights = simd.load(&self.weights_of(input));
            squares = simd.dot_f32(squares, weights, weights);
        }
        simd.store(squares).map(quantise::int16_scale)
    }

    /// Returns the group's weights for one input, with zeros past the edges of the matrix.
    #[inline(always)]
    fn weights_of(&self, input: usize) -> [f32; LANES] {
        if input >= self.weights.count {
            return [0.0; LANES];
        }

        let rest = &self.weights.row(input)[self.group * LANES..];
        rest.first_chunk().copied().unwrap_or_else(|| {
            let mut line = [0.0; LANES];
            line[..rest.len()].copy_from_slice(rest);
            line
        })
    }
}
