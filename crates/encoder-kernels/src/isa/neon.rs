//! The vector operations on Arm's NEON, where a line takes four registers.
//!
//! Stable Rust has no intrinsics for the int8 instructions `sdot` and `smmla`, so each is one line
//! of assembly.

// The compiler unrolls loops over constant ranges of indices, which keeps a tile in registers.
#![allow(clippy::needless_range_loop)]

use std::arch::aarch64::*;
use std::arch::asm;
use std::mem::transmute;

use super::simd::{Block, Simd, Sums, Task, intrinsic_methods};
use crate::layout::{LANES, Line, TILE_ROWS};

/// `I8MM` says whether the CPU has matrix products of int8, and not only dot products.
#[derive(Clone, Copy)]
struct Neon<const I8MM: bool>;

/// The four registers that hold a line.
type Quad = [float32x4_t; 4];

/// The two registers that hold half a line.
type Pair = [float32x4_t; 2];

/// Runs `task`, compiled for NEON with int8 dot products.
#[target_feature(enable = "neon,dotprod")]
pub(super) fn run_dotprod(task: impl Task) {
    task.run(Neon::<false>);
}

/// Runs `task`, compiled for NEON with int8 dot products and matrix products.
#[target_feature(enable = "neon,dotprod,i8mm")]
pub(super) fn run_i8mm(task: impl Task) {
    task.run(Neon::<true>);
}

/// Evaluates an expression for each of the four registers of the named lines.
macro_rules! each {
    ($($quad:ident),+ => $body:expr) => {[
        { $(let $quad = $quad[0];)+ $body },
        { $(let $quad = $quad[1];)+ $body },
        { $(let $quad = $quad[2];)+ $body },
        { $(let $quad = $quad[3];)+ $body },
    ]};
}

impl<const I8MM: bool> Neon<I8MM> {
    intrinsic_methods! {
        // Adds to each lane of `sum` the dot product of `input`'s four bytes with that lane's.
        fn sdot(self, sum: float32x4_t, input: f32, weights: float32x4_t) -> float32x4_t {
            let mut sum = sum;
            asm!(
                ".arch_extension dotprod",
                "sdot {sum:v}.4s, {weights:v}.16b, {input:v}.4b[0]",
                sum = inout(vreg) sum,
                weights = in(vreg) weights,
                input = in(vreg) input,
                options(pure, nomem, nostack),
            );
            sum
        }
    }

    /// Multiplies eight bytes of two rows by eight bytes of two outputs. The four products are
    /// added to `sum`, with those of the first row before those of the second.
    #[inline(always)]
    fn smmla(self, mut sum: float32x4_t, rows: float32x4_t, outputs: float32x4_t) -> float32x4_t {
        assert!(I8MM);

        // SAFETY: `Neon<true>` exists only inside `run_i8mm`, whose caller has detected i8mm.
        unsafe {
            asm!(
                ".arch_extension i8mm",
                "smmla {sum:v}.4s, {rows:v}.16b, {outputs:v}.16b",
                sum = inout(vreg) sum,
                rows = in(vreg) rows,
                outputs = in(vreg) outputs,
                options(pure, nomem, nostack),
            );
        }
        sum
    }

    /// Adds the products of one block with `smmla`, two words at a time.
    ///
    /// The sums of rows `r` and `r + 1` are interleaved until [`Simd::finish_int8`] sorts them.
    /// `sums[r]` holds both rows' first eight outputs, and `sums[r + 1]` their last eight.
    #[inline(always)]
    fn add_matrix_products<const GROUPS: usize>(
        self,
        sums: &mut Sums<Self, GROUPS>,
        block: Block<GROUPS>,
    ) {
        for pair in 0..LANES / 2 {
            let mut inputs = [self.splat(0.0)[0]; TILE_ROWS / 2];
            for rows in 0..TILE_ROWS / 2 {
                let upper = &block.inputs[2 * rows].0.as_chunks().0[pair];
                let lower = &block.inputs[2 * rows + 1].0.as_chunks().0[pair];
                inputs[rows] = self.join(upper, lower);
            }

            for group in 0..GROUPS {
                for half in 0..2 {
                    let weights = self.load(&block.weights[group][2 * pair + half].0);
                    for rows in 0..TILE_ROWS / 2 {
                        let sum = sums[2 * rows + half][group];
                        sums[2 * rows + half][group] =
                            each!(sum, weights => self.smmla(sum, inputs[rows], weights));
                    }
                }
            }
        }
    }

    intrinsic_methods! {
        // Loads two words of each of two rows into one register.
        fn join(self, upper: &[f32; 2], lower: &[f32; 2]) -> float32x4_t {
            vcombine_f32(vld1_f32(upper.as_ptr()), vld1_f32(lower.as_ptr()))
        }

        // Clears the low half of each word.
        fn high_half(self, words: Quad) -> Quad {
            each!(words => vbslq_f32(vdupq_n_u32(0xffff_0000), words, vdupq_n_f32(0.0)))
        }

        // Sorts the interleaved sums of two rows into a line for each row.
        fn separate_rows(self, first: Quad, last: Quad) -> [Quad; 2] {
            let even = [first[0], first[2], last[0], last[2]];
            let odd = [first[1], first[3], last[1], last[3]];
            [
                each!(even, odd => vcombine_f32(vget_low_f32(even), vget_low_f32(odd))),
                each!(even, odd => vcombine_f32(vget_high_f32(even), vget_high_f32(odd))),
            ]
        }

        // Does what `dot_int16` does for eight lanes. Given intrinsics, the compiler adds nearly as
        // many moves as there are multiplications.
        fn smlal(self, sums: Pair, input: f32, weights: Pair) -> Pair {
            let first_weights = vreinterpretq_s16_f32(weights[0]);
            let second_weights = vreinterpretq_s16_f32(weights[1]);

            let [mut first, mut second] = sums;
            asm!(
                "smlal {first:v}.4s, {lows:v}.4h, {input:v}.h[0]",
                "smlal2 {second:v}.4s, {lows:v}.8h, {input:v}.h[0]",
                "smlal {first:v}.4s, {highs:v}.4h, {input:v}.h[1]",
                "smlal2 {second:v}.4s, {highs:v}.8h, {input:v}.h[1]",
                first = inout(vreg) first,
                second = inout(vreg) second,
                lows = in(vreg) vuzp1q_s16(first_weights, second_weights),
                highs = in(vreg) vuzp2q_s16(first_weights, second_weights),
                input = in(vreg_low16) input,
                // With `pure`, all six inputs would be loaded first, and the sums spilled.
                options(nomem, nostack, preserves_flags),
            );
            [first, second]
        }
    }
}

impl<const I8MM: bool> Simd for Neon<I8MM> {
    type Vector = Quad;
    const FITS_WIDE_PANEL: bool = false;
    const HAS_FMA: bool = true;
    const SUMS_INT8_IN_16_BITS: bool = false;
    const INT8_INPUT_OFFSET: f32 = 0.0;

    intrinsic_methods! {
        fn load(self, values: &[f32; 16]) -> Quad {
            transmute::<[f32; 16], Quad>(*values)
        }

        fn store(self, vector: Quad) -> [f32; 16] {
            transmute::<Quad, [f32; 16]>(vector)
        }

        fn splat(self, word: f32) -> Quad {
            [vdupq_n_f32(word); 4]
        }

        fn mul(self, a: Quad, b: Quad) -> Quad {
            each!(a, b => vmulq_f32(a, b))
        }

        fn add(self, a: Quad, b: Quad) -> Quad {
            each!(a, b => vaddq_f32(a, b))
        }

        fn sub(self, a: Quad, b: Quad) -> Quad {
            each!(a, b => vsubq_f32(a, b))
        }

        fn max(self, a: Quad, b: Quad) -> Quad {
            each!(a, b => vmaxq_f32(a, b))
        }

        fn abs(self, vector: Quad) -> Quad {
            each!(vector => vabsq_f32(vector))
        }

        fn swap_lanes(self, vector: Quad, span: usize) -> Quad {
            match span {
                8 => [vector[2], vector[3], vector[0], vector[1]],
                4 => [vector[1], vector[0], vector[3], vector[2]],
                2 => each!(vector => vextq_f32::<2>(vector, vector)),
                _ => each!(vector => vrev64q_f32(vector)),
            }
        }

        fn push_bits(self, word: Quad, value: Quad, count: i32) -> Quad {
            let mask = vdupq_n_u32((1 << count) - 1);
            each!(word, value => {
                let shifted = vshlq_u32(vreinterpretq_u32_f32(word), vdupq_n_s32(count));
                vbslq_f32(mask, value, vreinterpretq_f32_u32(shifted))
            })
        }

        fn add_integers(self, a: Quad, b: Quad) -> Quad {
            each!(a, b => {
                vreinterpretq_f32_s32(vaddq_s32(vreinterpretq_s32_f32(a), vreinterpretq_s32_f32(b)))
            })
        }

        fn to_f32(self, integers: Quad) -> Quad {
            each!(integers => vcvtq_f32_s32(vreinterpretq_s32_f32(integers)))
        }

        fn dot_f32(self, sum: Quad, a: Quad, b: Quad) -> Quad {
            each!(sum, a, b => vfmaq_f32(sum, a, b))
        }

        fn dot_bf16(self, sum: Quad, a: Quad, b: Quad) -> Quad {
            // A bf16 value becomes an f32 when it is put in the high half of a zeroed word.
            let zeros = self.splat(0.0);
            let sum = self.dot_f32(sum, self.high_half(a), self.high_half(b));
            self.dot_f32(sum, self.push_bits(a, zeros, 16), self.push_bits(b, zeros, 16))
        }

        fn dot_int16(self, sum: Quad, input: Quad, weights: Quad) -> Quad {
            let word = vgetq_lane_f32::<0>(input[0]);
            let first = self.smlal([sum[0], sum[1]], word, [weights[0], weights[1]]);
            let last = self.smlal([sum[2], sum[3]], word, [weights[2], weights[3]]);
            [first[0], first[1], last[0], last[1]]
        }

        // The inputs are signed, so they have no offset to cancel.
        fn start_int8(self, _negated_sums: Quad) -> Quad {
            self.splat(0.0)
        }

        fn dot_int8(self, sum: Quad, input: Quad, weights: Quad) -> Quad {
            let word = vgetq_lane_f32::<0>(input[0]);
            each!(sum, weights => self.sdot(sum, word, weights))
        }

        fn prefetch_to_l2(self, line: *const Line) {
            asm!("prfm pldl2keep, [{}]", in(reg) line, options(nostack, readonly, preserves_flags))
        }
    }

    /// For `smmla`, each output's two neighbouring words are put side by side. The first line of
    /// each pair then holds the first eight outputs, and the second line the last eight.
    #[inline(always)]
    fn arrange_int8_weights(self, block: &mut [Line]) {
        if !I8MM {
            return;
        }

        for pair in block.as_chunks_mut::<2>().0 {
            let [even, odd] = *pair;
            for output in 0..LANES {
                let line = &mut pair[2 * output / LANES];
                line.0[2 * output % LANES] = even.0[output];
                line.0[2 * output % LANES + 1] = odd.0[output];
            }
        }
    }

    #[inline(always)]
    fn add_int8_products<const GROUPS: usize>(
        self,
        sums: &mut Sums<Self, GROUPS>,
        block: Block<GROUPS>,
    ) {
        if I8MM {
            self.add_matrix_products(sums, block);
        } else {
            self.add_int8_dot_products(sums, block);
        }
    }

    #[inline(always)]
    fn finish_int8<const GROUPS: usize>(self, mut sums: Sums<Self, GROUPS>) -> Sums<Self, GROUPS> {
        if I8MM {
            for [upper, lower] in sums.as_chunks_mut().0 {
                for group in 0..GROUPS {
                    [upper[group], lower[group]] = self.separate_rows(upper[group], lower[group]);
                }
            }
        }
        sums
    }
}
