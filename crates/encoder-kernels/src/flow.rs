//! Measures the attention flow: how much of each token's output comes from each other token.
//!
//! Attention rollout multiplies the flows of successive layers.

use crate::isa::{Simd, Task};
use crate::layout::LANES;
use crate::rowwise::{softmax_in_place, sum_of_squares};
use crate::{Isa, Rows};

/// Adding this number and subtracting it again rounds a term to a multiple of 2⁻¹⁴.
///
/// Sums of such terms are exact below 1,024. They therefore do not depend on the order in which
/// the attention heads are added, which varies with the number of threads.
const GRID_ROUNDER: f32 = 512.0;

/// Turns one head's attention scores into weights, and adds the head's flow to `flow`.
///
/// `scores` has a row for each of `values`, which is padded to a multiple of 16. Each row is
/// replaced by its softmax. `flow` is a square matrix with a row and a column per token. The flow
/// to token `i` from token `j` is the attention of `i` to `j` times the norm of `values[j]`.
pub fn softmax_and_add_flow(isa: Isa, scores: &mut [f32], values: Rows, flow: &mut [f32]) {
    isa.dispatch(AddFlow { scores, values, flow });
}

/// The arguments of [`softmax_and_add_flow`].
struct AddFlow<'a> {
    scores: &'a mut [f32],
    values: Rows<'a>,
    flow: &'a mut [f32],
}

impl Task for AddFlow<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let tokens = self.values.count;

        let mut value_norms = vec![0.0; tokens];
        for (token, norm) in value_norms.iter_mut().enumerate() {
            *norm = sum_of_squares(simd, self.values.row(token), 0.0).sqrt();
        }

        let score_rows = self.scores.chunks_mut(tokens.next_multiple_of(LANES));
        for (attention, flow_row) in score_rows.zip(self.flow.chunks_mut(tokens)) {
            softmax_in_place(simd, attention, tokens);

            for ((sum, weight), norm) in flow_row.iter_mut().zip(&*attention).zip(&value_norms) {
                *sum += (weight * norm + GRID_ROUNDER) - GRID_ROUNDER;
            }
        }
    }
}
