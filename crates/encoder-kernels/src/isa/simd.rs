//! The operations that every instruction set provides to the kernels.

use crate::layout::Line;

/// Operations on a line of 16 words that is held in registers.
///
/// A value of an implementing type proves that the CPU has that type's instructions.
pub(crate) trait Simd: Copy {
    /// A line in registers.
    type Vector: Copy;

    /// Whether the registers can hold a tile's sums for four groups of outputs at once.
    const FITS_WIDE_PANEL: bool;

    /// Whether the CPU has a fused multiply-add instruction.
    const HAS_FMA: bool;

    fn load(self, values: &[f32; 16]) -> Self::Vector;
    fn store(self, vector: Self::Vector) -> [f32; 16];

    /// Returns a vector with `word` in every lane.
    fn splat(self, word: f32) -> Self::Vector;

    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn abs(self, vector: Self::Vector) -> Self::Vector;

    /// Swaps each run of `span` lanes with its neighbour. `span` is 8, 4, 2 or 1.
    fn swap_lanes(self, vector: Self::Vector, span: usize) -> Self::Vector;

    /// Shifts each lane of `word` left by a byte, and fills the gap with the low byte of `byte`.
    fn push_byte(self, word: Self::Vector, byte: Self::Vector) -> Self::Vector;

    /// Rounds `low` and `high` to bf16, and puts them in the low and high halves of each word.
    #[inline(always)]
    fn pair_bf16(self, low: &[f32; 16], high: &[f32; 16]) -> Line {
        pair_bf16_in_software(low, high)
    }

    /// Returns `sum + a · b`, where each word is one f32.
    fn dot_f32(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// Returns `sum + a · b`, where each word of `a` and `b` is a pair of bf16 values.
    fn dot_bf16(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// Starts a block's integer sum at 128 times the two i16 in each word of `negated_sums`.
    ///
    /// That cancels the 128 that was added to each input to make it unsigned.
    fn start_int8(self, negated_sums: Self::Vector) -> Self::Vector;

    /// Returns the integer `sum + a · b`, where each word is four bytes: unsigned ones in `a`, and
    /// signed ones in `b`.
    fn dot_int8(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// Converts a block's integer sum to f32.
    fn finish_int8(self, sum: Self::Vector) -> Self::Vector;

    /// Hints that `line` will be needed after a while. It may lie outside any allocation.
    fn prefetch_to_l2(self, _line: *const Line) {}

    /// Hints that `line` is about to be needed. It may lie outside any allocation.
    fn prefetch_to_l1(self, _line: *const Line) {}

    /// Returns the sum of all lanes, which are added in the same order on every instruction set.
    #[inline(always)]
    fn sum_lanes(self, mut vector: Self::Vector) -> f32 {
        for span in [8, 4, 2, 1] {
            vector = self.add(vector, self.swap_lanes(vector, span));
        }
        self.store(vector)[0]
    }

    /// Returns the largest value of all lanes.
    #[inline(always)]
    fn max_lane(self, mut vector: Self::Vector) -> f32 {
        for span in [8, 4, 2, 1] {
            vector = self.max(vector, self.swap_lanes(vector, span));
        }
        self.store(vector)[0]
    }

    /// Returns `a · b + c` for single values, fused only where the CPU has an instruction for that.
    #[inline(always)]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        if Self::HAS_FMA { a.mul_add(b, c) } else { a * b + c }
    }
}

/// Does what [`Simd::pair_bf16`] does, for a CPU that has no instruction to convert to bf16.
#[inline(always)]
pub(super) fn pair_bf16_in_software(low: &[f32; 16], high: &[f32; 16]) -> Line {
    let mut line = Line::default();
    for ((word, &low), &high) in line.0.iter_mut().zip(low).zip(high) {
        let low_half = round_to_bf16(low) >> 16;
        let high_half = round_to_bf16(high) & 0xffff_0000;
        *word = f32::from_bits(low_half | high_half);
    }
    line
}

/// Returns bits whose high half is the bf16 nearest to `value`, with ties going to the even one.
#[inline(always)]
fn round_to_bf16(value: f32) -> u32 {
    let bits = value.to_bits();
    let lowest_kept_bit = bits >> 16 & 1;
    bits.wrapping_add(0x7fff + lowest_kept_bit)
}

/// Work that is compiled once for each instruction set.
///
/// `run` and all that it calls must be `#[inline(always)]`. A function that is not inlined is
/// compiled without the instruction set's features, and is many times slower.
pub(crate) trait Task {
    fn run<S: Simd>(self, simd: S);
}

/// Defines inlined [`Simd`] methods whose bodies may call intrinsics.
#[cfg(target_arch = "x86_64")]
macro_rules! intrinsic_methods {
    ($(
        fn $name:ident($this:ident $(, $argument:ident: $type:ty)*) $(-> $output:ty)? $body:block
    )*) => {$(
        #[inline(always)]
        fn $name($this $(, $argument: $type)*) $(-> $output)? {
            // SAFETY: `self` exists only inside a `run` function, whose caller has detected the
            // CPU's features. Memory is read only through references of a full vector's size.
            unsafe { $body }
        }
    )*};
}
#[cfg(target_arch = "x86_64")]
pub(super) use intrinsic_methods;
