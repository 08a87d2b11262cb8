//! The operations that every instruction set provides to the kernels.

// The compiler unrolls loops over constant ranges of indices, which keeps a tile in registers.
#![allow(clippy::needless_range_loop)]

use crate::layout::{LANES, Line, TILE_ROWS};

/// Weights are prefetched from the second-level cache this many lines before they are used.
const PREFETCH_DISTANCE: usize = 6;

/// The running sums of one tile and one panel, with a vector for each row and group.
pub(crate) type Sums<S, const GROUPS: usize> = [[<S as Simd>::Vector; GROUPS]; TILE_ROWS];

/// One block of a tile's inputs, and the same block of each group of a panel's weights.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a, const GROUPS: usize> {
    pub inputs: &'a [Line],
    pub weights: [&'a [Line]; GROUPS],
}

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

    /// Whether a word's sum of int8 products is two i16, which can hold only one block's products.
    /// Otherwise it is one i32.
    const SUMS_INT8_IN_16_BITS: bool;

    /// The number that is added to int8 inputs. It is 128 where the CPU needs unsigned inputs.
    const INT8_INPUT_OFFSET: f32 = 128.0;

    fn load(self, values: &[f32; 16]) -> Self::Vector;
    fn store(self, vector: Self::Vector) -> [f32; 16];

    /// Returns a vector with `word` in every lane.
    fn splat(self, word: f32) -> Self::Vector;

    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn abs(self, vector: Self::Vector) -> Self::Vector;

    /// Swaps each run of `span` lanes with its neighbour. `span` is 8, 4, 2 or 1.
    fn swap_lanes(self, vector: Self::Vector, span: usize) -> Self::Vector;

    /// Shifts each lane of `word` left by `count` bits, and fills the gap with `value`'s low bits.
    fn push_bits(self, word: Self::Vector, value: Self::Vector, count: i32) -> Self::Vector;

    /// Returns `a + b`, where each word is one i32.
    fn add_integers(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// Converts each word from i32 to f32.
    fn to_f32(self, integers: Self::Vector) -> Self::Vector;

    /// Rounds `low` and `high` to bf16, and puts them in the low and high halves of each word.
    #[inline(always)]
    fn pair_bf16(self, low: &[f32; 16], high: &[f32; 16]) -> Line {
        pair_bf16_in_software(low, high)
    }

    /// Returns `sum + a · b`, where each word is one f32.
    fn dot_f32(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// Returns `sum + a · b`, where each word of `a` and `b` is a pair of bf16 values.
    fn dot_bf16(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// Returns the i32 `sum + input · weights`, where each word of those two is a pair of i16.
    /// `input` must have the same word in every lane.
    fn dot_int16(
        self,
        sum: Self::Vector,
        input: Self::Vector,
        weights: Self::Vector,
    ) -> Self::Vector;

    /// Starts a block's sum at the inputs' offset times the two i16 in each word of `negated_sums`.
    fn start_int8(self, negated_sums: Self::Vector) -> Self::Vector;

    /// Returns the integer `sum + input · weights`, where each word of those two is four bytes.
    /// `input` must have the same word in every lane.
    fn dot_int8(
        self,
        sum: Self::Vector,
        input: Self::Vector,
        weights: Self::Vector,
    ) -> Self::Vector;

    /// Reorders the 16 lines of a block of int8 weights, if the CPU's kernel needs another order.
    #[inline(always)]
    fn arrange_int8_weights(self, _block: &mut [Line]) {}

    /// Adds the products of a block of int8 to `sums`, in a form that only `finish_int8` reads.
    #[inline(always)]
    fn add_int8_products<const GROUPS: usize>(
        self,
        sums: &mut Sums<Self, GROUPS>,
        block: Block<GROUPS>,
    ) {
        self.add_int8_dot_products(sums, block);
    }

    /// Turns the sums of [`add_int8_products`](Self::add_int8_products) into one i32 for each word.
    #[inline(always)]
    fn finish_int8<const GROUPS: usize>(self, mut sums: Sums<Self, GROUPS>) -> Sums<Self, GROUPS> {
        if Self::SUMS_INT8_IN_16_BITS {
            let zeros = self.splat(0.0);
            let pairs_of_ones = self.splat(f32::from_bits(1 << 16 | 1));

            for row in 0..TILE_ROWS {
                for group in 0..GROUPS {
                    sums[row][group] = self.dot_int16(zeros, pairs_of_ones, sums[row][group]);
                }
            }
        }
        sums
    }

    /// Adds the products of a block of int8 to `sums` with [`dot_int8`](Self::dot_int8).
    #[inline(always)]
    fn add_int8_dot_products<const GROUPS: usize>(
        self,
        sums: &mut Sums<Self, GROUPS>,
        block: Block<GROUPS>,
    ) {
        self.add_word_products(
            sums,
            block,
            #[inline(always)]
            |sum, input, weights| self.dot_int8(sum, input, weights),
        );
    }

    /// Multiplies each word of a block of inputs by its weights. This is the innermost loop.
    ///
    /// `dot` takes a sum, an input word in every lane, and a line of weights.
    #[inline(always)]
    fn add_word_products<const GROUPS: usize>(
        self,
        sums: &mut Sums<Self, GROUPS>,
        block: Block<GROUPS>,
        dot: impl Fn(Self::Vector, Self::Vector, Self::Vector) -> Self::Vector,
    ) {
        for word in 0..LANES {
            let mut weights = [self.splat(0.0); GROUPS];
            for group in 0..GROUPS {
                let lines = block.weights[group];
                weights[group] = self.load(&lines[word].0);
                self.prefetch_to_l1(lines.as_ptr().wrapping_add(word + PREFETCH_DISTANCE));
            }

            for row in 0..TILE_ROWS {
                let input = self.splat(block.inputs[row].0[word]);
                for group in 0..GROUPS {
                    sums[row][group] = dot(sums[row][group], input, weights[group]);
                }
            }
        }
    }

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

/// Defines inlined methods of a [`Simd`] type, whose bodies may call intrinsics.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! intrinsic_methods {
    ($(
        fn $name:ident($this:ident $(, $argument:ident: $type:ty)*) $(-> $output:ty)? $body:block
    )*) => {$(
        #[inline(always)]
        fn $name($this $(, $argument: $type)*) $(-> $output)? {
            // SAFETY: `self` exists only inside a `run` function, whose caller has detected the
            // CPU's features. Memory is read only through references of the size that is read.
            #[allow(unused_unsafe)]
            unsafe { $body }
        }
    )*};
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) use intrinsic_methods;
