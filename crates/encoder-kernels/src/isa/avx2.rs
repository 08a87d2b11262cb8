//! The vector operations on AVX2, where a line takes two registers.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::simd::{Simd, Task, intrinsic_methods};
use crate::layout::Line;

/// `VNNI` says whether the CPU has dot products of integers (AVX-VNNI).
#[derive(Clone, Copy)]
struct Avx2<const VNNI: bool>;

/// The two registers that hold the first and the last eight words of a line.
type Pair = [__m256; 2];

/// Runs `task`, compiled for AVX2 with fused multiply-add.
#[target_feature(enable = "avx2,fma")]
pub(super) fn run(task: impl Task) {
    task.run(Avx2::<false>);
}

/// Runs `task`, compiled for AVX2 with fused multiply-add and dot products of integers.
#[target_feature(enable = "avx2,fma,avxvnni")]
pub(super) fn run_vnni(task: impl Task) {
    task.run(Avx2::<true>);
}

/// Evaluates an expression for the first register of each named pair, and then for the second.
macro_rules! both {
    ($($pair:ident),+ => $body:expr) => {
        [{ $(let $pair = $pair[0];)+ $body }, { $(let $pair = $pair[1];)+ $body }]
    };
}

impl<const VNNI: bool> Simd for Avx2<VNNI> {
    type Vector = Pair;
    const FITS_WIDE_PANEL: bool = false;
    const HAS_FMA: bool = true;
    const SUMS_INT8_IN_16_BITS: bool = !VNNI;

    intrinsic_methods! {
        fn load(self, values: &[f32; 16]) -> Pair {
            [_mm256_loadu_ps(values.as_ptr()), _mm256_loadu_ps(values[8..].as_ptr())]
        }

        fn store(self, vector: Pair) -> [f32; 16] {
            transmute::<Pair, [f32; 16]>(vector)
        }

        fn splat(self, word: f32) -> Pair {
            [_mm256_set1_ps(word); 2]
        }

        fn mul(self, a: Pair, b: Pair) -> Pair {
            both!(a, b => _mm256_mul_ps(a, b))
        }

        fn add(self, a: Pair, b: Pair) -> Pair {
            both!(a, b => _mm256_add_ps(a, b))
        }

        fn sub(self, a: Pair, b: Pair) -> Pair {
            both!(a, b => _mm256_sub_ps(a, b))
        }

        fn max(self, a: Pair, b: Pair) -> Pair {
            both!(a, b => _mm256_max_ps(a, b))
        }

        fn abs(self, vector: Pair) -> Pair {
            both!(vector => _mm256_andnot_ps(_mm256_set1_ps(-0.0), vector))
        }

        fn swap_lanes(self, vector: Pair, span: usize) -> Pair {
            match span {
                8 => [vector[1], vector[0]],
                4 => both!(vector => _mm256_permute2f128_ps::<1>(vector, vector)),
                2 => both!(vector => _mm256_permute_ps::<0x4e>(vector)),
                _ => both!(vector => _mm256_permute_ps::<0xb1>(vector)),
            }
        }

        fn push_bits(self, word: Pair, value: Pair, count: i32) -> Pair {
            let mask = _mm256_set1_epi32((1 << count) - 1);
            both!(word, value => {
                let low_bits = _mm256_and_si256(_mm256_castps_si256(value), mask);
                let shifted = _mm256_sll_epi32(_mm256_castps_si256(word), _mm_cvtsi32_si128(count));
                _mm256_castsi256_ps(_mm256_or_si256(shifted, low_bits))
            })
        }

        fn add_integers(self, a: Pair, b: Pair) -> Pair {
            both!(a, b => {
                let sums = _mm256_add_epi32(_mm256_castps_si256(a), _mm256_castps_si256(b));
                _mm256_castsi256_ps(sums)
            })
        }

        fn to_f32(self, integers: Pair) -> Pair {
            both!(integers => _mm256_cvtepi32_ps(_mm256_castps_si256(integers)))
        }

        fn dot_f32(self, sum: Pair, a: Pair, b: Pair) -> Pair {
            both!(sum, a, b => _mm256_fmadd_ps(a, b, sum))
        }

        fn dot_bf16(self, sum: Pair, a: Pair, b: Pair) -> Pair {
            // A bf16 value becomes an f32 when it is put in the high half of a zeroed word.
            let high_half = _mm256_castsi256_ps(_mm256_set1_epi32(-1 << 16));
            both!(sum, a, b => {
                let a_low = _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_castps_si256(a)));
                let b_low = _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_castps_si256(b)));
                let a_high = _mm256_and_ps(a, high_half);
                let b_high = _mm256_and_ps(b, high_half);

                let sum = _mm256_fmadd_ps(a_high, b_high, sum);
                _mm256_fmadd_ps(a_low, b_low, sum)
            })
        }

        fn dot_int16(self, sum: Pair, input: Pair, weights: Pair) -> Pair {
            both!(sum, input, weights => {
                let sum = _mm256_castps_si256(sum);
                let input = _mm256_castps_si256(input);
                let weights = _mm256_castps_si256(weights);

                _mm256_castsi256_ps(if VNNI {
                    _mm256_dpwssd_avx_epi32(sum, input, weights)
                } else {
                    _mm256_add_epi32(sum, _mm256_madd_epi16(input, weights))
                })
            })
        }

        fn start_int8(self, negated_sums: Pair) -> Pair {
            both!(negated_sums => {
                let sums = _mm256_castps_si256(negated_sums);
                _mm256_castsi256_ps(if VNNI {
                    _mm256_madd_epi16(sums, _mm256_set1_epi16(128))
                } else {
                    _mm256_slli_epi16::<7>(sums)
                })
            })
        }

        fn dot_int8(self, sum: Pair, input: Pair, weights: Pair) -> Pair {
            both!(sum, input, weights => {
                let sum = _mm256_castps_si256(sum);
                let input = _mm256_castps_si256(input);
                let weights = _mm256_castps_si256(weights);

                _mm256_castsi256_ps(if VNNI {
                    _mm256_dpbusd_avx_epi32(sum, input, weights)
                } else {
                    _mm256_add_epi16(sum, _mm256_maddubs_epi16(input, weights))
                })
            })
        }

        fn prefetch_to_l2(self, line: *const Line) {
            _mm_prefetch::<_MM_HINT_T1>(line.cast())
        }
    }
}
