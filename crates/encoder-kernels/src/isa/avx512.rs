use std::arch::x86_64::*;
use std::mem::transmute;

use super::simd::{Simd, Task, intrinsic_methods, rounded_pairs};
use crate::layout::Line;

#[derive(Clone, Copy)]
struct Avx512<const VNNI: bool, const BF16: bool>;

#[target_feature(enable = "avx512f,avx512bw")]
pub(super) fn run(task: impl Task) {
    task.run(Avx512::<false, false>);
}

#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
pub(super) fn run_vnni(task: impl Task) {
    task.run(Avx512::<true, false>);
}

#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
pub(super) fn run_bf16(task: impl Task) {
    task.run(Avx512::<true, true>);
}

impl<const VNNI: bool, const BF16: bool> Simd for Avx512<VNNI, BF16> {
    type Vector = __m512;
    const WIDE: bool = true;
    const FMA: bool = true;

    intrinsic_methods! {
        fn load(self, values: &[f32; 16]) -> __m512 {
            _mm512_loadu_ps(values.as_ptr())
        }

        fn store(self, vector: __m512) -> [f32; 16] {
            transmute::<__m512, [f32; 16]>(vector)
        }

        fn splat(self, word: f32) -> __m512 {
            _mm512_set1_ps(word)
        }

        fn mul(self, a: __m512, b: __m512) -> __m512 {
            _mm512_mul_ps(a, b)
        }

        fn add(self, a: __m512, b: __m512) -> __m512 {
            _mm512_add_ps(a, b)
        }

        fn max(self, a: __m512, b: __m512) -> __m512 {
            _mm512_max_ps(a, b)
        }

        fn abs(self, vector: __m512) -> __m512 {
            _mm512_abs_ps(vector)
        }

        fn swap(self, vector: __m512, span: usize) -> __m512 {
            match span {
                8 => _mm512_shuffle_f32x4::<0x4e>(vector, vector),
                4 => _mm512_shuffle_f32x4::<0xb1>(vector, vector),
                2 => _mm512_permute_ps::<0x4e>(vector),
                _ => _mm512_permute_ps::<0xb1>(vector),
            }
        }

        fn push_byte(self, word: __m512, byte: __m512) -> __m512 {
            let byte = _mm512_and_si512(_mm512_castps_si512(byte), _mm512_set1_epi32(0xff));
            _mm512_castsi512_ps(_mm512_or_si512(_mm512_slli_epi32::<8>(_mm512_castps_si512(word)), byte))
        }

        fn pair_bf16(self, low: &[f32; 16], high: &[f32; 16]) -> Line {
            if !BF16 {
                return rounded_pairs(low, high);
            }
            let halves = transmute::<__m512bh, __m512i>(_mm512_cvtne2ps_pbh(self.load(high), self.load(low)));
            let order = transmute::<[u16; 32], __m512i>(std::array::from_fn(|at| (at / 2 + at % 2 * 16) as u16));
            transmute::<__m512i, Line>(_mm512_permutexvar_epi16(order, halves))
        }
        fn dot_f32(self, sum: __m512, a: __m512, b: __m512) -> __m512 {
            _mm512_fmadd_ps(a, b, sum)
        }

        fn dot_bf16(self, sum: __m512, a: __m512, b: __m512) -> __m512 {
            if BF16 {
                return _mm512_dpbf16_ps(sum, transmute::<__m512, __m512bh>(a), transmute::<__m512, __m512bh>(b));
            }
            let (a, b, top) = (_mm512_castps_si512(a), _mm512_castps_si512(b), _mm512_set1_epi32(-1 << 16));
            let (a_high, b_high) = (_mm512_and_si512(a, top), _mm512_and_si512(b, top));
            let (a_low, b_low) = (_mm512_slli_epi32::<16>(a), _mm512_slli_epi32::<16>(b));
            let sum = _mm512_fmadd_ps(_mm512_castsi512_ps(a_high), _mm512_castsi512_ps(b_high), sum);
            _mm512_fmadd_ps(_mm512_castsi512_ps(a_low), _mm512_castsi512_ps(b_low), sum)
        }

        fn start_int8(self, negated_sums: __m512) -> __m512 {
            let sums = _mm512_castps_si512(negated_sums);
            _mm512_castsi512_ps(if VNNI {
                _mm512_madd_epi16(sums, _mm512_set1_epi16(128))
            } else {
                _mm512_slli_epi16::<7>(sums)
            })
        }

        fn dot_int8(self, sum: __m512, a: __m512, b: __m512) -> __m512 {
            let (sum, a, b) = (_mm512_castps_si512(sum), _mm512_castps_si512(a), _mm512_castps_si512(b));
            _mm512_castsi512_ps(if VNNI {
                _mm512_dpbusd_epi32(sum, a, b)
            } else {
                _mm512_add_epi16(sum, _mm512_maddubs_epi16(a, b))
            })
        }

        fn finish_int8(self, sum: __m512) -> __m512 {
            let sum = _mm512_castps_si512(sum);
            _mm512_cvtepi32_ps(if VNNI { sum } else { _mm512_madd_epi16(sum, _mm512_set1_epi16(1)) })
        }

        fn prefetch_soon(self, value: *const f32) {
            _mm_prefetch::<_MM_HINT_T0>(value.cast())
        }

        fn prefetch(self, line: *const Line) {
            _mm_prefetch::<_MM_HINT_T1>(line.cast())
        }
    }
}
