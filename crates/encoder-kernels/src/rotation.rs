//! Rotates a span of 256 values, so that one scale suits all of them.
//!
//! A transformer has a few very large values in each row, and a scale that fits those leaves few
//! levels for the others. A Hadamard transform spreads each value over many. Applying it to both
//! the weights and the inputs leaves their dot product as it is, up to a constant factor. The idea
//! is from QuaRot (Ashkboos et al., 2024).
//!
//! The transform mixes the span's 16 lines and never its lanes, so it needs no shuffles. That is
//! enough, because the scale is nearly always set by the norms of pairs of whole lines.

use crate::isa::Simd;
use crate::layout::LANES;

/// The number of lines that are mixed with each other.
const SPAN_LINES: usize = 16;

/// The transform is not normalised, so it multiplies a dot product by this factor.
pub(crate) const GAIN: f32 = SPAN_LINES as f32;

/// Writes the transform of each span of `input` to the same place in `output`.
#[inline(always)]
pub(crate) fn rotate(simd: impl Simd, input: &[[f32; LANES]], output: &mut [[f32; LANES]]) {
    let input_spans = input.as_chunks::<SPAN_LINES>().0;
    let output_spans = output.as_chunks_mut::<SPAN_LINES>().0;

    // Four lines at a time fit in the registers of every instruction set.
    for (input, output) in input_spans.iter().zip(output_spans) {
        for first in [0, 4, 8, 12] {
            let mixed = mix_four(simd, input, first, 1);
            output[first..first + 4].copy_from_slice(&mixed);
        }

        for first in 0..4 {
            let mixed = mix_four(simd, output, first, 4);
            for (index, line) in mixed.into_iter().enumerate() {
                output[first + 4 * index] = line;
            }
        }
    }
}

/// Returns the Hadamard transform of the four lines that lie `step` apart from `first` on.
#[inline(always)]
fn mix_four(
    simd: impl Simd,
    span: &[[f32; LANES]; SPAN_LINES],
    first: usize,
    step: usize,
) -> [[f32; LANES]; 4] {
    let a = simd.load(&span[first]);
    let b = simd.load(&span[first + step]);
    let c = simd.load(&span[first + 2 * step]);
    let d = simd.load(&span[first + 3 * step]);

    let first_sum = simd.add(a, b);
    let first_difference = simd.sub(a, b);
    let second_sum = simd.add(c, d);
    let second_difference = simd.sub(c, d);

    [
        simd.store(simd.add(first_sum, second_sum)),
        simd.store(simd.add(first_difference, second_difference)),
        simd.store(simd.sub(first_sum, second_sum)),
        simd.store(simd.sub(first_difference, second_difference)),
    ]
}
