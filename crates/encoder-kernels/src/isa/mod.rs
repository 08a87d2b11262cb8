//! Detects the CPU's instruction sets at run time, and dispatches each kernel to one of them.
//!
//! All of the crate's unsafe code is in this module.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod amx;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod simd;

#[cfg(target_arch = "x86_64")]
pub(crate) use self::amx::{Prefetcher, Tile, TileRegisters, TileSums};
pub(crate) use self::portable::Portable;
pub(crate) use self::simd::{Block, Simd, Sums, Task};

/// The instruction sets, slowest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    AvxVnni,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni,
    #[cfg(target_arch = "x86_64")]
    Avx512Bf16,
    #[cfg(target_arch = "x86_64")]
    Amx,
    #[cfg(target_arch = "aarch64")]
    NeonDotprod,
    #[cfg(target_arch = "aarch64")]
    NeonI8mm,
}

impl Level {
    const ALL: &[Self] = &[
        Self::Portable,
        #[cfg(target_arch = "x86_64")]
        Self::Avx2,
        #[cfg(target_arch = "x86_64")]
        Self::AvxVnni,
        #[cfg(target_arch = "x86_64")]
        Self::Avx512,
        #[cfg(target_arch = "x86_64")]
        Self::Avx512Vnni,
        #[cfg(target_arch = "x86_64")]
        Self::Avx512Bf16,
        #[cfg(target_arch = "x86_64")]
        Self::Amx,
        #[cfg(target_arch = "aarch64")]
        Self::NeonDotprod,
        #[cfg(target_arch = "aarch64")]
        Self::NeonI8mm,
    ];

    /// Returns whether the CPU has all the features that this level needs.
    fn is_detected(self) -> bool {
        match self {
            Self::Portable => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            #[cfg(target_arch = "x86_64")]
            Self::AvxVnni => Self::Avx2.is_detected() && is_x86_feature_detected!("avxvnni"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                Self::Avx2.is_detected()
                    && is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("avx512bw")
            }
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni => {
                Self::Avx512.is_detected() && is_x86_feature_detected!("avx512vnni")
            }
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Bf16 => {
                Self::Avx512Vnni.is_detected() && is_x86_feature_detected!("avx512bf16")
            }
            #[cfg(target_arch = "x86_64")]
            Self::Amx => Self::Avx512Bf16.is_detected() && *amx::IS_GRANTED,
            #[cfg(target_arch = "aarch64")]
            Self::NeonDotprod => std::arch::is_aarch64_feature_detected!("dotprod"),
            #[cfg(target_arch = "aarch64")]
            Self::NeonI8mm => {
                Self::NeonDotprod.is_detected() && std::arch::is_aarch64_feature_detected!("i8mm")
            }
        }
    }
}

/// An instruction set that this CPU can run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Isa(Level);

impl Isa {
    /// Lists every instruction set that this CPU can run, slowest first.
    pub fn available() -> Vec<Self> {
        let levels = Level::ALL.iter().copied();
        levels.filter(|level| level.is_detected()).map(Self).collect()
    }

    /// Returns the fastest instruction set that this CPU can run.
    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self(Level::Portable))
    }

    /// Returns whether this instruction set has a fused multiply-add. All that do give the same
    /// bits in every format but bf16.
    pub fn has_fma(self) -> bool {
        self.0 != Level::Portable || Portable::HAS_FMA
    }

    /// Returns whether this instruction set multiplies int8 faster than f32.
    pub fn has_fast_int8(self) -> bool {
        self.0 != Level::Portable
    }

    /// Returns whether this instruction set multiplies bf16 faster than f32.
    pub fn has_fast_bf16(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return matches!(self.0, Level::Avx512Bf16 | Level::Amx);
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Returns whether this instruction set has tile registers (AMX), on which bf16 beats int8.
    pub fn has_tiles(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.0 == Level::Amx;
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Configures this thread's tile registers, if this instruction set has them.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn tile_registers(self) -> Option<TileRegisters> {
        // SAFETY: only `available` creates the AMX level, and only when `IS_GRANTED` is true.
        self.has_tiles().then(|| unsafe { TileRegisters::new() })
    }

    /// Runs `work`, compiled for this instruction set so that its loops use the widest vectors.
    ///
    /// Only inlined code is compiled that way, so mark the closure and all that it calls
    /// `#[inline(always)]`.
    pub fn vectorise(self, work: impl FnOnce()) {
        self.dispatch(ClosureTask(work));
    }

    /// Runs the copy of `task` that was compiled for this instruction set.
    pub(crate) fn dispatch(self, task: impl Task) {
        match self.0 {
            Level::Portable => task.run(Portable),
            // SAFETY: only `available` creates this level, after it has detected AVX2 and FMA.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { avx2::run(task) },
            // SAFETY: only `available` creates this level, after it has detected AVX-VNNI too.
            #[cfg(target_arch = "x86_64")]
            Level::AvxVnni => unsafe { avx2::run_vnni(task) },
            // SAFETY: only `available` creates this level, after it has detected AVX-512 F and BW.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { avx512::run(task) },
            // SAFETY: only `available` creates this level, after it has detected F, BW and VNNI.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512Vnni => unsafe { avx512::run_vnni(task) },
            // SAFETY: only `available` creates these, after it has detected F, BW, VNNI and BF16.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512Bf16 | Level::Amx => unsafe { avx512::run_bf16(task) },
            // SAFETY: only `available` creates this level, after it has detected dotprod.
            #[cfg(target_arch = "aarch64")]
            Level::NeonDotprod => unsafe { neon::run_dotprod(task) },
            // SAFETY: only `available` creates this level, after it has detected dotprod and i8mm.
            #[cfg(target_arch = "aarch64")]
            Level::NeonI8mm => unsafe { neon::run_i8mm(task) },
        }
    }
}

/// A task that calls a closure, and leaves it to the compiler to vectorise that closure.
struct ClosureTask<F>(F);

impl<F: FnOnce()> Task for ClosureTask<F> {
    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        self.0();
    }
}
