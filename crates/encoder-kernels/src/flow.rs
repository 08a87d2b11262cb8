//! How much of each token's output comes from each other token, for attention rollout.

use crate::isa::{Simd, Task};
use crate::layout::LANES;
use crate::rowwise::sum;
use crate::{Isa, Prelude, Rows};

/// Added and taken away again, it rounds a term to a multiple of 2⁻¹⁴. Sums of those are exact below
/// 1,024, and so do not depend on how the heads are shared among threads.
const GRID: f32 = 512.0;

/// Adds each row's softmax, times the norm of each row of `values`, to the same row of `flow`.
pub fn add_flow(isa: Isa, scores: Rows, values: Rows, flow: &mut [f32]) {
    isa.dispatch(Flow { scores, values, flow });
}

struct Flow<'a> {
    scores: Rows<'a>,
    values: Rows<'a>,
    flow: &'a mut [f32],
}

impl Task for Flow<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let tokens = self.scores.width;
        let mut norms = vec![0.0; tokens];
        for (token, norm) in norms.iter_mut().enumerate() {
            *norm = sum::<true>(simd, self.values.row(token), 0.0).sqrt();
        }
        let mut shares = vec![0.0; tokens.next_multiple_of(LANES)];
        for (row, sums) in self.flow.chunks_mut(tokens).enumerate() {
            Prelude::Softmax.apply(simd, row, self.scores.row(row), &mut shares);
            for ((sum, share), norm) in sums.iter_mut().zip(&shares).zip(&norms) {
                *sum += (share * norm + GRID) - GRID;
            }
        }
    }
}
