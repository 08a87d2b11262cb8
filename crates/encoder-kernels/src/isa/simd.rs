//! What a kernel may ask of an instruction set.

use crate::layout::Line;

/// Operations on a line in registers. A value of an implementing type proves that the CPU has them.
pub(crate) trait Simd: Copy {
    type Vector: Copy;
    /// Whether there are registers for a tile four lines wide.
    const WIDE: bool;
    const FMA: bool;

    fn load(self, values: &[f32; 16]) -> Self::Vector;
    fn store(self, vector: Self::Vector) -> [f32; 16];
    fn splat(self, word: f32) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn abs(self, vector: Self::Vector) -> Self::Vector;
    /// Swaps each run of `span` lanes (8, 4, 2 or 1) with its neighbour.
    fn swap(self, vector: Self::Vector, span: usize) -> Self::Vector;
    /// Shifts each word of `word` up a byte, and puts the low byte of `byte` under it.
    fn push_byte(self, word: Self::Vector, byte: Self::Vector) -> Self::Vector;
    /// Words that hold `low` and `high`, each rounded to the nearest bf16.
    #[inline(always)]
    fn pair_bf16(self, low: &[f32; 16], high: &[f32; 16]) -> Line {
        rounded_pairs(low, high)
    }

    /// `sum + a · b` on f32 words.
    fn dot_f32(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `sum + a · b` on pairs of bf16.
    fn dot_bf16(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The start of a block's integer sum: 128 times the two i16 of each word.
    fn start_int8(self, negated_sums: Self::Vector) -> Self::Vector;
    /// `sum + a · b` on four unsigned bytes of `a` and four signed bytes of `b`.
    fn dot_int8(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// A block's integer sum, as f32.
    fn finish_int8(self, sum: Self::Vector) -> Self::Vector;
    /// Hints that `line`, which may lie outside any allocation, will be read after a while.
    fn prefetch(self, _line: *const Line) {}
    /// Hints that `value`, which may lie outside any allocation, is about to be used.
    fn prefetch_soon(self, _value: *const f32) {}

    /// The sum of all lanes, added in the same order on every instruction set.
    #[inline(always)]
    fn total(self, mut vector: Self::Vector) -> f32 {
        for span in [8, 4, 2, 1] {
            vector = self.add(vector, self.swap(vector, span));
        }
        self.store(vector)[0]
    }

    /// The largest of all lanes.
    #[inline(always)]
    fn peak(self, mut vector: Self::Vector) -> f32 {
        for span in [8, 4, 2, 1] {
            vector = self.max(vector, self.swap(vector, span));
        }
        self.store(vector)[0]
    }

    #[inline(always)]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        if Self::FMA { a.mul_add(b, c) } else { a * b + c }
    }
}

#[inline(always)]
pub(super) fn rounded_pairs(low: &[f32; 16], high: &[f32; 16]) -> Line {
    let nearest_even =
        |value: f32| value.to_bits().wrapping_add(0x7fff + (value.to_bits() >> 16 & 1));
    let mut line = Line::default();
    for ((word, &low), &high) in line.0.iter_mut().zip(low).zip(high) {
        *word = f32::from_bits(nearest_even(low) >> 16 | nearest_even(high) & 0xffff_0000);
    }
    line
}

/// Work that is compiled once per instruction set. `run` and all that it calls must be inlined.
pub(crate) trait Task {
    fn run<S: Simd>(self, simd: S);
}

/// Defines [`Simd`] methods whose bodies call intrinsics.
#[cfg(target_arch = "x86_64")]
macro_rules! intrinsic_methods {
    ($(fn $name:ident($this:ident $(, $argument:ident: $type:ty)*) $(-> $output:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name($this $(, $argument: $type)*) $(-> $output)? {
            // SAFETY: `self` exists only inside a `run` function, whose caller has detected the
            // features. Memory is reached only through references of a full vector's size.
            unsafe { $body }
        }
    )*};
}
#[cfg(target_arch = "x86_64")]
pub(super) use intrinsic_methods;
