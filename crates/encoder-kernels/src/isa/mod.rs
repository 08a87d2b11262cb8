//! Run-time dispatch, and the few operations that differ by instruction set.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;

pub(crate) use self::portable::Portable;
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

/// Work that is compiled once per instruction set. `run` and all that it calls must be inlined.
pub(crate) trait Task {
    fn run<S: Simd>(self, simd: S);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni,
    #[cfg(target_arch = "x86_64")]
    Avx512Bf16,
}

/// An instruction set that this CPU can run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Isa(Level);

impl Isa {
    /// Every instruction set that this CPU can run, slowest first.
    pub fn available() -> Vec<Self> {
        let ladder = [
            (Level::Portable, true),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")),
            #[cfg(target_arch = "x86_64")]
            (
                Level::Avx512,
                is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw"),
            ),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512Vnni, is_x86_feature_detected!("avx512vnni")),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512Bf16, is_x86_feature_detected!("avx512bf16")),
        ];
        ladder.into_iter().map_while(|(level, present)| present.then_some(Self(level))).collect()
    }

    /// The fastest instruction set that this CPU can run.
    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self(Level::Portable))
    }

    /// Whether int8 has a kernel of its own here, and so beats f32.
    pub fn has_fast_int8(self) -> bool {
        self.0 != Level::Portable
    }

    /// Runs `work`, compiled for this instruction set so that its loops can use the widest vectors.
    /// That holds only for what is inlined, so mark the closure and its callees `#[inline(always)]`.
    pub fn vectorise(self, work: impl FnOnce()) {
        struct Work<F>(F);
        impl<F: FnOnce()> Task for Work<F> {
            #[inline(always)]
            fn run<S: Simd>(self, _: S) {
                self.0();
            }
        }
        self.dispatch(Work(work));
    }

    pub(crate) fn dispatch(self, task: impl Task) {
        match self.0 {
            Level::Portable => task.run(Portable),
            // SAFETY: `available` alone makes this level, after it has detected the features of this
            // level and of each one below.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { avx2::run(task) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { avx512::run(task) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512Vnni => unsafe { avx512::run_vnni(task) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512Bf16 => unsafe { avx512::run_bf16(task) },
        }
    }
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
use intrinsic_methods;
