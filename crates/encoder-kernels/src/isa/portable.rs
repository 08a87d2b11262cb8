//! The vector operations on plain arrays, which run on any CPU.
//!
//! The compiler turns them into NEON instructions on Arm, and into SSE instructions on x86.

use std::array::from_fn;

use super::Simd;

#[derive(Clone, Copy)]
pub(crate) struct Portable;

type Lanes = [f32; 16];

impl Simd for Portable {
    type Vector = Lanes;
    const FITS_WIDE_PANEL: bool = false;
    const HAS_FMA: bool = cfg!(target_arch = "aarch64");
    const SUMS_INT8_IN_16_BITS: bool = false;

    #[inline(always)]
    fn load(self, values: &Lanes) -> Lanes {
        *values
    }

    #[inline(always)]
    fn store(self, vector: Lanes) -> Lanes {
        vector
    }

    #[inline(always)]
    fn splat(self, word: f32) -> Lanes {
        [word; 16]
    }

    #[inline(always)]
    fn mul(self, a: Lanes, b: Lanes) -> Lanes {
        from_fn(|lane| a[lane] * b[lane])
    }

    #[inline(always)]
    fn add(self, a: Lanes, b: Lanes) -> Lanes {
        from_fn(|lane| a[lane] + b[lane])
    }

    #[inline(always)]
    fn sub(self, a: Lanes, b: Lanes) -> Lanes {
        from_fn(|lane| a[lane] - b[lane])
    }

    #[inline(always)]
    fn max(self, a: Lanes, b: Lanes) -> Lanes {
        from_fn(|lane| a[lane].max(b[lane]))
    }

    #[inline(always)]
    fn abs(self, vector: Lanes) -> Lanes {
        vector.map(f32::abs)
    }

    #[inline(always)]
    fn swap_lanes(self, vector: Lanes, span: usize) -> Lanes {
        from_fn(|lane| vector[lane ^ span])
    }

    #[inline(always)]
    fn push_bits(self, word: Lanes, value: Lanes, count: i32) -> Lanes {
        from_fn(|lane| {
            let shifted = word[lane].to_bits() << count;
            let low_bits = value[lane].to_bits() & ((1 << count) - 1);
            f32::from_bits(shifted | low_bits)
        })
    }

    #[inline(always)]
    fn add_integers(self, a: Lanes, b: Lanes) -> Lanes {
        from_fn(|lane| f32::from_bits(a[lane].to_bits().wrapping_add(b[lane].to_bits())))
    }

    #[inline(always)]
    fn to_f32(self, integers: Lanes) -> Lanes {
        integers.map(|word| word.to_bits() as i32 as f32)
    }

    #[inline(always)]
    fn dot_f32(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes {
        from_fn(|lane| self.mul_add(a[lane], b[lane], sum[lane]))
    }

    #[inline(always)]
    fn dot_bf16(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes {
        // A bf16 value becomes an f32 when it is put in the high half of a zeroed word.
        let high = |words: Lanes| words.map(|word| f32::from_bits(word.to_bits() & 0xffff_0000));
        let low = |words: Lanes| words.map(|word| f32::from_bits(word.to_bits() << 16));

        let sum = self.dot_f32(sum, high(a), high(b));
        self.dot_f32(sum, low(a), low(b))
    }

    #[inline(always)]
    fn dot_int16(self, sum: Lanes, input: Lanes, weights: Lanes) -> Lanes {
        let low = |word: f32| i32::from(word.to_bits() as i16);
        let high = |word: f32| word.to_bits() as i32 >> 16;

        from_fn(|lane| {
            let low_product = low(input[lane]) * low(weights[lane]);
            let high_product = high(input[lane]) * high(weights[lane]);
            let dot = low_product.wrapping_add(high_product);
            f32::from_bits(sum[lane].to_bits().wrapping_add_signed(dot))
        })
    }

    #[inline(always)]
    fn start_int8(self, negated_sums: Lanes) -> Lanes {
        negated_sums.map(|word| {
            let halves = word.to_bits() as i32;
            let negated_sum = (halves >> 16) + i32::from(halves as i16);
            f32::from_bits((128 * negated_sum) as u32)
        })
    }

    #[inline(always)]
    fn dot_int8(self, sum: Lanes, input: Lanes, weights: Lanes) -> Lanes {
        from_fn(|lane| {
            let unsigned = input[lane].to_le_bytes();
            let signed = weights[lane].to_le_bytes();

            let product = |byte: usize| i32::from(unsigned[byte]) * i32::from(signed[byte] as i8);
            let dot: i32 = (0..4).map(product).sum();
            f32::from_bits(sum[lane].to_bits().wrapping_add_signed(dot))
        })
    }
}
