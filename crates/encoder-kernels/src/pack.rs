//! Rounds a layer's weights to their format, and writes them in the order that a product reads.
//!
//! That order is by group of 16 outputs, then by block, then by word.

use crate::isa::{Simd, Task};
use crate::layout::{LANES, Line, WEIGHT_SCALES_LINE, WEIGHT_SUMS_LINE};
use crate::{Format, Rows, quantise};

/// Packs a matrix that has one row of weights per output.
pub(crate) struct PackRows<'a> {
    pub weights: Rows<'a>,
    pub format: Format,
    /// The number of lines that one group's weights take.
    pub group_lines: usize,
    pub packed: &'a mut [Line],
}

impl Task for PackRows<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { weights, format, group_lines, packed } = self;

        for output in 0..weights.count {
            let group = &mut packed[output / LANES * group_lines..];
            let lane = output % LANES;

            let packed_blocks = group.chunks_exact_mut(format.weight_lines());
            let source_blocks = weights.row(output).chunks(format.block_values());
            for (block, values) in packed_blocks.zip(source_blocks) {
                pack_block(simd, format, values, block, lane);
            }
        }
    }
}

/// Writes one block of one output's weights to that output's `lane` of each line of `block`.
#[inline(always)]
fn pack_block(simd: impl Simd, format: Format, values: &[f32], block: &mut [Line], lane: usize) {
    let words = match format {
        Format::F32 => Line(padded_line(values, 0)),
        Format::Bf16 => simd.pair_bf16(&padded_line(values, 0), &padded_line(values, 1)),
        Format::Int8 => {
            let lines = [0, 1, 2, 3].map(|index| padded_line(values, index));
            let scale = quantise::int8_scale::<true>(simd, &lines);
            let words = quantise::to_int8::<true>(simd, &lines, scale);

            block[WEIGHT_SUMS_LINE].0[lane] = quantise::negated_sums(&words);
            block[WEIGHT_SCALES_LINE].0[lane] = scale;
            words
        }
    };

    for (line, word) in block.iter_mut().zip(words.0) {
        line.0[lane] = word;
    }
}

/// Packs a matrix that has one column of weights per output, in bf16.
pub(crate) struct PackBf16Columns<'a> {
    pub weights: Rows<'a>,
    /// The number of lines that one group's weights take.
    pub group_lines: usize,
    pub packed: &'a mut [Line],
}

impl Task for PackBf16Columns<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { weights, group_lines, packed } = self;
        let row_or_empty = |input| if input < weights.count { weights.row(input) } else { &[] };

        for word in 0..group_lines {
            // A block covers 32 inputs, and its word `j` holds the weights of `j` and `j + 16`.
            let block_start = word / LANES * 2 * LANES;
            let low_input = block_start + word % LANES;
            let low_row = row_or_empty(low_input);
            let high_row = row_or_empty(low_input + LANES);

            for group in 0..weights.width.div_ceil(LANES) {
                let low = padded_line(low_row, group);
                let high = padded_line(high_row, group);
                packed[group * group_lines + word] = simd.pair_bf16(&low, &high);
            }
        }
    }
}

/// Returns the 16 values that start at `16 × index`, with zeros past the end of `values`.
#[inline(always)]
fn padded_line(values: &[f32], index: usize) -> [f32; LANES] {
    let rest = values.get(index * LANES..).unwrap_or_default();
    rest.first_chunk().copied().unwrap_or_else(|| {
        let mut line = [0.0; LANES];
        line[..rest.len()].copy_from_slice(rest);
        line
    })
}
