use std::arch::x86_64::*;
use std::mem::transmute;

use super::simd::{Simd, Task, intrinsic_methods};
use crate::layout::Line;

#[derive(Clone, Copy)]
struct Avx2;

type Pair = [__m256; 2];

#[target_feature(enable = "avx2,fma")]
pub(super) fn run(task: impl Task) {
    task.run(Avx2);
}

/// Applies an expression to both halves of the named pairs.
macro_rules! both {
    ($($pair:ident),+ => $body:expr) => {
        [{ $(let $pair = $pair[0];)+ $body }, { $(let $pair = $pair[1];)+ $body }]
    };
}

impl Simd for Avx2 {
    type Vector = Pair;
    const WIDE: bool = false;
    const FMA: bool = true;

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

        fn max(self, a: Pair, b: Pair) -> Pair {
            both!(a, b => _mm256_max_ps(a, b))
        }

        fn abs(self, vector: Pair) -> Pair {
            both!(vector => _mm256_andnot_ps(_mm256_set1_ps(-0.0), vector))
        }

        fn swap(self, vector: Pair, span: usize) -> Pair {
            match span {
                8 => [vector[1], vector[0]],
                4 => both!(vector => _mm256_permute2f128_ps::<1>(vector, vector)),
                2 => both!(vector => _mm256_permute_ps::<0x4e>(vector)),
                _ => both!(vector => _mm256_permute_ps::<0xb1>(vector)),
            }
        }

        fn push_byte(self, word: Pair, byte: Pair) -> Pair {
            both!(word, byte => {
                let byte = _mm256_and_si256(_mm256_castps_si256(byte), _mm256_set1_epi32(0xff));
                _mm256_castsi256_ps(_mm256_or_si256(_mm256_slli_epi32::<8>(_mm256_castps_si256(word)), byte))
            })
        }

        fn dot_f32(self, sum: Pair, a: Pair, b: Pair) -> Pair {
            both!(sum, a, b => _mm256_fmadd_ps(a, b, sum))
        }

        fn dot_bf16(self, sum: Pair, a: Pair, b: Pair) -> Pair {
            let top = _mm256_castsi256_ps(_mm256_set1_epi32(-1 << 16));
            both!(sum, a, b => {
                let a_low = _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_castps_si256(a)));
                let b_low = _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_castps_si256(b)));
                _mm256_fmadd_ps(a_low, b_low, _mm256_fmadd_ps(_mm256_and_ps(a, top), _mm256_and_ps(b, top), sum))
            })
        }

        fn start_int8(self, sums: Pair) -> Pair {
            both!(sums => _mm256_castsi256_ps(_mm256_slli_epi16::<7>(_mm256_castps_si256(sums))))
        }

        fn dot_int8(self, sum: Pair, a: Pair, b: Pair) -> Pair {
            both!(sum, a, b => {
                let pairs = _mm256_maddubs_epi16(_mm256_castps_si256(a), _mm256_castps_si256(b));
                _mm256_castsi256_ps(_mm256_add_epi16(_mm256_castps_si256(sum), pairs))
            })
        }

        fn finish_int8(self, sum: Pair) -> Pair {
            both!(sum => _mm256_cvtepi32_ps(_mm256_madd_epi16(_mm256_castps_si256(sum), _mm256_set1_epi16(1))))
        }

        fn prefetch(self, line: *const Line) {
            _mm_prefetch::<_MM_HINT_T1>(line.cast())
        }
    }
}
