//! Run-time dispatch, and the few operations that differ by instruction set.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod amx;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;
mod simd;

#[cfg(target_arch = "x86_64")]
pub(crate) use self::amx::{Ahead, Tile, Tiles};
pub(crate) use self::portable::Portable;
pub(crate) use self::simd::{Simd, Task};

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
    #[cfg(target_arch = "x86_64")]
    Amx,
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
            #[cfg(target_arch = "x86_64")]
            (Level::Amx, is_x86_feature_detected!("avx512bf16") && *amx::IS_GRANTED),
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

    /// Whether bf16 has instructions of its own here, and so beats f32.
    pub fn has_fast_bf16(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return matches!(self.0, Level::Avx512Bf16 | Level::Amx);
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Whether bf16 runs on tile registers here, and so beats int8.
    pub fn has_tiles(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.0 == Level::Amx;
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    #[cfg(target_arch = "x86_64")]
    pub(crate) fn tiles(self) -> Option<Tiles> {
        // SAFETY: `available` alone makes this level, after the tiles were granted.
        self.has_tiles().then(|| unsafe { Tiles::new() })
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
            Level::Avx512Bf16 | Level::Amx => unsafe { avx512::run_bf16(task) },
        }
    }
}
