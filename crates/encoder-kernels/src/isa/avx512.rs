//! The vector operations on AVX-512, where a line takes one register.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

use super::simd::{Simd, Task, intrinsic_methods, pair_bf16_in_software};
use crate::layout::Line;

/// The parameters say whether the CPU has dot products of integers (VNNI) and of bf16.
#[derive(Clone, Copy)]
struct Avx512<const VNNI: bool, const BF16: bool>;

/// Runs `task`, compiled for plain AVX-512.
#[target_feature(enable = "avx512f,avx512bw")]
pub(super) fn run(task: impl Task) {
    task.run(Avx512::<false, false>);
}

/// Runs `task`, compiled for AVX-512 with int8 dot products.
#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
pub(super) fn run_vnni(task: impl Task) {
    task.run(Avx512::<true, false>);
}

/// Runs `task`, compiled for AVX-512 with int8 and bf16 dot products.
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
pub(super) fn run_bf16(task: impl Task) {
    task.run(Avx512::<true, true>);
}

/// Does what `_mm512_dpwssd_epi32` does. The compiler would split that into two instructions.
#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
fn vpdpwssd(mut sum: __m512i, input: __m512i, weights: __m512i) -> __m512i {
    // SAFETY: the instruction is part of this function's features, and touches only registers.
    unsafe {
        asm!(
            "vpdpwssd {sum}, {input}, {weights}",
            sum = inout(zmm_reg) sum,
            input = in(zmm_reg) input,
            weights = in(zmm_reg) weights,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}

impl<const VNNI: bool, const BF16: bool> Simd for Avx512<VNNI, BF16> {
    type Vector = __m512;
    const FITS_WIDE_PANEL: bool = true;
    const HAS_FMA: bool = true;
    const SUMS_INT8_IN_16_BITS: bool = !VNNI;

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

        fn sub(self, a: __m512, b: __m512) -> __m512 {
            _mm512_sub_ps(a, b)
        }

        fn max(self, a: __m512, b: __m512) -> __m512 {
            _mm512_max_ps(a, b)
        }

        fn abs(self, vector: __m512) -> __m512 {
            _mm512_abs_ps(vector)
        }

        fn swap_lanes(self, vector: __m512, span: usize) -> __m512 {
            match span {
                8 => _mm512_shuffle_f32x4::<0x4e>(vector, vector),
                4 => _mm512_shuffle_f32x4::<0xb1>(vector, vector),
                2 => _mm512_permute_ps::<0x4e>(vector),
                _ => _mm512_permute_ps::<0xb1>(vector),
            }
        }

        fn push_bits(self, word: __m512, value: __m512, count: i32) -> __m512 {
            let mask = _mm512_set1_epi32((1 << count) - 1);
            let low_bits = _mm512_and_si512(_mm512_castps_si512(value), mask);
            let shifted = _mm512_sll_epi32(_mm512_castps_si512(word), _mm_cvtsi32_si128(count));
            _mm512_castsi512_ps(_mm512_or_si512(shifted, low_bits))
        }

        fn add_integers(self, a: __m512, b: __m512) -> __m512 {
            _mm512_castsi512_ps(_mm512_add_epi32(_mm512_castps_si512(a), _mm512_castps_si512(b)))
        }

        fn to_f32(self, integers: __m512) -> __m512 {
            _mm512_cvtepi32_ps(_mm512_castps_si512(integers))
        }

        fn pair_bf16(self, low: &[f32; 16], high: &[f32; 16]) -> Line {
            if !BF16 {
                return pair_bf16_in_software(low, high);
            }

            let rounded = _mm512_cvtne2ps_pbh(self.load(high), self.load(low));
            let rounded = transmute::<__m512bh, __m512i>(rounded);

            // The conversion puts all of `low` before all of `high`, so they are interleaved here.
            let order = std::array::from_fn(|index| (index / 2 + index % 2 * 16) as u16);
            let order = transmute::<[u16; 32], __m512i>(order);
            transmute::<__m512i, Line>(_mm512_permutexvar_epi16(order, rounded))
        }

        fn dot_f32(self, sum: __m512, a: __m512, b: __m512) -> __m512 {
            _mm512_fmadd_ps(a, b, sum)
        }

        fn dot_bf16(self, sum: __m512, a: __m512, b: __m512) -> __m512 {
            if BF16 {
                let a = transmute::<__m512, __m512bh>(a);
                let b = transmute::<__m512, __m512bh>(b);
                return _mm512_dpbf16_ps(sum, a, b);
            }

            // A bf16 value becomes an f32 when it is put in the high half of a zeroed word.
            let a = _mm512_castps_si512(a);
            let b = _mm512_castps_si512(b);
            let high_half = _mm512_set1_epi32(-1 << 16);
            let a_high = _mm512_castsi512_ps(_mm512_and_si512(a, high_half));
            let b_high = _mm512_castsi512_ps(_mm512_and_si512(b, high_half));
            let a_low = _mm512_castsi512_ps(_mm512_slli_epi32::<16>(a));
            let b_low = _mm512_castsi512_ps(_mm512_slli_epi32::<16>(b));

            let sum = _mm512_fmadd_ps(a_high, b_high, sum);
            _mm512_fmadd_ps(a_low, b_low, sum)
        }

        fn dot_int16(self, sum: __m512, input: __m512, weights: __m512) -> __m512 {
            let sum = _mm512_castps_si512(sum);
            let input = _mm512_castps_si512(input);
            let weights = _mm512_castps_si512(weights);

            _mm512_castsi512_ps(if VNNI {
                vpdpwssd(sum, input, weights)
            } else {
                _mm512_add_epi32(sum, _mm512_madd_epi16(input, weights))
            })
        }

        fn start_int8(self, negated_sums: __m512) -> __m512 {
            let sums = _mm512_castps_si512(negated_sums);
            _mm512_castsi512_ps(if VNNI {
                _mm512_madd_epi16(sums, _mm512_set1_epi16(128))
            } else {
                _mm512_slli_epi16::<7>(sums)
            })
        }

        fn dot_int8(self, sum: __m512, input: __m512, weights: __m512) -> __m512 {
            let sum = _mm512_castps_si512(sum);
            let input = _mm512_castps_si512(input);
            let weights = _mm512_castps_si512(weights);

            _mm512_castsi512_ps(if VNNI {
                _mm512_dpbusd_epi32(sum, input, weights)
            } else {
                _mm512_add_epi16(sum, _mm512_maddubs_epi16(input, weights))
            })
        }

        fn prefetch_to_l1(self, line: *const Line) {
            _mm_prefetch::<_MM_HINT_T0>(line.cast())
        }

        fn prefetch_to_l2(self, line: *const Line) {
            _mm_prefetch::<_MM_HINT_T1>(line.cast())
        }
    }
}
