//! Intel's tile registers (AMX), which multiply 16 rows by 16 outputs of bf16 in one instruction.
//!
//! Stable Rust has no intrinsics for them, so this file uses assembly. The compiler never uses
//! these registers, so they keep their values from one `asm!` block to the next.

use std::arch::asm;
use std::arch::x86_64::{__cpuid_count, _MM_HINT_T1, _mm_prefetch};
use std::marker::PhantomData;
use std::sync::LazyLock;

use crate::layout::{LANES, Line};

/// The contents of one tile register: a block of 16 input rows, a block of 16 outputs' weights, or
/// 16 rows of 16 sums.
pub(crate) type Tile = [Line; LANES];

/// The sums of two tiles of input rows and two groups of outputs, indexed in that order.
pub(crate) type TileSums = [[Tile; 2]; 2];

/// Whether this process may use the tile registers. Read it only on a CPU that has AVX-512.
pub(super) static IS_GRANTED: LazyLock<bool> =
    LazyLock::new(|| cfg!(target_os = "linux") && cpu_has_bf16_tiles() && request_permission());

fn cpu_has_bf16_tiles() -> bool {
    const AMX_TILE_AND_AMX_BF16: u32 = 1 << 24 | 1 << 22;

    // SAFETY: this runs only on a CPU with AVX-512, and every such CPU has CPUID's leaf 7.
    #[allow(unused_unsafe)]
    let features = unsafe { __cpuid_count(7, 0) }.edx;
    features & AMX_TILE_AND_AMX_BF16 == AMX_TILE_AND_AMX_BF16
}

/// Asks Linux for the tile registers, which it gives only to a process that has asked.
fn request_permission() -> bool {
    const SYS_ARCH_PRCTL: usize = 158;
    const ARCH_REQ_XCOMP_PERM: usize = 0x1023;
    const XFEATURE_XTILEDATA: usize = 18;

    let status: usize;
    // SAFETY: `IS_GRANTED` calls this only on Linux, where the system call reads and writes none of
    // the process's memory.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") SYS_ARCH_PRCTL => status,
            in("rdi") ARCH_REQ_XCOMP_PERM,
            in("rsi") XFEATURE_XTILEDATA,
            lateout("rcx") _,
            lateout("r11") _,
            options(nostack),
        );
    }
    status == 0
}

/// The shape of each tile register, in the layout that `ldtilecfg` reads.
#[repr(C, align(64))]
struct TileConfig {
    palette: [u8; 16],
    row_bytes: [u16; 16],
    rows: [u8; 16],
}

/// This gives all eight registers their full size, which is 16 rows of 64 bytes.
static FULL_SIZE_TILES: TileConfig = TileConfig {
    palette: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    row_bytes: [64, 64, 64, 64, 64, 64, 64, 64, 0, 0, 0, 0, 0, 0, 0, 0],
    rows: [16, 16, 16, 16, 16, 16, 16, 16, 0, 0, 0, 0, 0, 0, 0, 0],
};

/// Prefetches a range of lines into the second-level cache, a few at a time.
pub(crate) struct Prefetcher {
    next: *const Line,
    end: *const Line,
    lines_per_step: usize,
}

impl Prefetcher {
    /// Plans to prefetch `lines` in this many `steps`.
    #[inline(always)]
    pub(crate) fn new(lines: &[Line], steps: usize) -> Self {
        let range = lines.as_ptr_range();
        Self { next: range.start, end: range.end, lines_per_step: lines.len().div_ceil(steps) }
    }

    #[inline(always)]
    fn step(&mut self) {
        if self.next < self.end {
            for _ in 0..self.lines_per_step {
                // SAFETY: a prefetch never faults, even when the last step passes the range's end.
                unsafe { _mm_prefetch::<_MM_HINT_T1>(self.next.cast()) };
                self.next = self.next.wrapping_add(1);
            }
        }
    }
}

/// A value of this type proves that this thread's eight tile registers are configured.
///
/// It cannot be sent to another thread. A thread must hold only one at a time, because dropping it
/// releases the registers.
pub(crate) struct TileRegisters(PhantomData<*const ()>);

impl TileRegisters {
    /// Configures this thread's tile registers.
    ///
    /// # Safety
    /// [`IS_GRANTED`] must be true.
    pub(super) unsafe fn new() -> Self {
        // SAFETY: the caller promises that the registers are granted, and the config is valid.
        unsafe { asm!("ldtilecfg [{}]", in(reg) &FULL_SIZE_TILES, options(nostack, readonly)) };
        Self(PhantomData)
    }

    /// Multiplies one or two tiles of input rows by two groups of weights, and overwrites `sums`.
    ///
    /// Each slice has one [`Tile`] per block. The registers `tmm0` to `tmm3` hold the sums, `tmm4`
    /// and `tmm5` the inputs, and `tmm6` and `tmm7` the weights.
    #[inline(always)]
    pub(crate) fn multiply<const INPUT_TILES: usize>(
        &mut self,
        inputs: [&[Tile]; INPUT_TILES],
        weights: [&[Tile]; 2],
        sums: &mut TileSums,
        prefetcher: &mut Prefetcher,
    ) {
        let stride = size_of::<Line>();

        // SAFETY: `self` proves that the registers have their full size. So each load and store
        // covers exactly one `Tile`, and each is given a reference to one.
        unsafe {
            asm!(
                "tilezero tmm0",
                "tilezero tmm1",
                "tilezero tmm2",
                "tilezero tmm3",
                options(nostack, nomem)
            );

            for block in 0..weights[0].len() {
                asm!(
                    "tileloaddt1 tmm4, [{input} + {stride}]",
                    "tileloadd tmm6, [{first_group} + {stride}]",
                    "tdpbf16ps tmm0, tmm4, tmm6",
                    "tileloadd tmm7, [{second_group} + {stride}]",
                    "tdpbf16ps tmm1, tmm4, tmm7",
                    input = in(reg) &inputs[0][block],
                    first_group = in(reg) &weights[0][block],
                    second_group = in(reg) &weights[1][block],
                    stride = in(reg) stride,
                    options(nostack, readonly),
                );

                if let Some(second_input) = inputs.get(1) {
                    asm!(
                        "tileloaddt1 tmm5, [{input} + {stride}]",
                        "tdpbf16ps tmm2, tmm5, tmm6",
                        "tdpbf16ps tmm3, tmm5, tmm7",
                        input = in(reg) &second_input[block],
                        stride = in(reg) stride,
                        options(nostack, readonly),
                    );
                }

                prefetcher.step();
            }

            asm!(
                "tilestored [{first_group} + {stride}], tmm0",
                "tilestored [{second_group} + {stride}], tmm1",
                first_group = in(reg) &mut sums[0][0],
                second_group = in(reg) &mut sums[0][1],
                stride = in(reg) stride,
                options(nostack),
            );
            if INPUT_TILES > 1 {
                asm!(
                    "tilestored [{first_group} + {stride}], tmm2",
                    "tilestored [{second_group} + {stride}], tmm3",
                    first_group = in(reg) &mut sums[1][0],
                    second_group = in(reg) &mut sums[1][1],
                    stride = in(reg) stride,
                    options(nostack),
                );
            }
        }
    }
}

impl Drop for TileRegisters {
    fn drop(&mut self) {
        // SAFETY: `self` proves that the CPU has tile registers, and nothing reads them again
        // before `new` has configured them anew.
        unsafe { asm!("tilerelease", options(nostack, nomem)) };
    }
}
