//! Measures the attention flow: how much of each token's output comes from each other token.
//!
//! Attention rollout multiplies the flows of successive layers.

use crate::isa::{Simd, Task};
use crate::layout::LANES;
use crate::rowwise::sum_of_squares;
use crate::{Isa, Prelude, Rows};

/// Adding this number and subtracting it again rounds a term to a multiple of 2⁻¹⁴.
///
/// Sums of such terms are exact below 1,024. They therefore do not depend on the order in which
/// the attention heads are added, which varies with the number of threads.
const GRID_ROUNDER: f32 = 512.0;

/// Adds one attention head's flow to `flow`, a square matrix with a row and a column per token.
///
/// The flow to token `i` from token `j` is the attention weight `softmax(scores[i])[j]` times the
/// norm of `values[j]`.
pub fn add_flow(isa: Isa, scores: Rows, values: Rows, flow: &mut [f32]) {
    isa.dispatch(AddFlow { scores, values, flow });
}

/// The arguments of [`add_flow`].
struct AddFlow<'a> {
    scores: Rows<'a>,
    values: Rows<'a>,
    flow: &'a mut [f32],
}

impl Task for AddFlow<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let tokens = self.scores.width;

        let mut value_norms = vec![0.0; tokens];
        for (token, norm) in value_norms.iter_mut().enumerate() {
            *norm = sum_of_squares(simd, self.values.row(token), 0.0).sqrt();
        }

        let mut attention = vec![0.0; tokens.next_multiple_of(LANES)];
        for (token, flow_row) in self.flow.chunks_mut(tokens).enumerate() {
            Prelude::Softmax.apply(simd, token, self.scores.row(token), &mut attention);

            for ((sum, weight), norm) in flow_row.iter_mut().zip(&attention).zip(&value_norms) {
                *sum += (weight * norm + GRID_ROUNDER) - GRID_ROUNDER;
            }
        }
    }
}
