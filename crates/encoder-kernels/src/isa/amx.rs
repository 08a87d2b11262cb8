//! Intel's tile registers, each of which multiplies 16 rows by 16 outputs of bf16 in one step.
//!
//! Stable Rust has no intrinsics for them. The compiler never uses these registers, so they keep
//! their values from one `asm!` to the next.

use std::arch::asm;
use std::arch::x86_64::{__cpuid_count, _MM_HINT_T1, _mm_prefetch};
use std::marker::PhantomData;
use std::sync::LazyLock;

use crate::layout::{LANES, Line};

/// 16 rows of a block, or a block of 16 outputs' weights, or 16 rows of 16 sums.
pub(crate) type Tile = [Line; LANES];

/// Linux hands the tiles only to a process that asks for them.
pub(super) static IS_GRANTED: LazyLock<bool> = LazyLock::new(|| {
    const TILES_AND_BF16: u32 = 1 << 24 | 1 << 22;
    const ARCH_PRCTL: usize = 158;
    const REQUEST_PERMISSION: usize = 0x1023;
    const TILE_DATA: usize = 18;
    // SAFETY: this is asked only of a CPU with AVX-512, which has that leaf.
    #[allow(unused_unsafe)]
    let features = unsafe { __cpuid_count(7, 0) }.edx;
    if !cfg!(target_os = "linux") || features & TILES_AND_BF16 != TILES_AND_BF16 {
        return false;
    }
    let status: usize;
    // SAFETY: the call reads and writes none of the process's memory.
    unsafe {
        asm!("syscall", inlateout("rax") ARCH_PRCTL => status, in("rdi") REQUEST_PERMISSION,
            in("rsi") TILE_DATA, lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    status == 0
});

#[repr(C, align(64))]
struct Shapes {
    palette: [u8; 16],
    row_bytes: [u16; 16],
    rows: [u8; 16],
}

static WHOLE_TILES: Shapes = Shapes {
    palette: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    row_bytes: [64, 64, 64, 64, 64, 64, 64, 64, 0, 0, 0, 0, 0, 0, 0, 0],
    rows: [16, 16, 16, 16, 16, 16, 16, 16, 0, 0, 0, 0, 0, 0, 0, 0],
};

/// Proof that this thread's eight tiles are set up. A thread holds one at a time.
pub(crate) struct Tiles(PhantomData<*const ()>);

/// Lines that will be read after a while. They may lie outside any allocation.
pub(crate) struct Ahead {
    pub next: *const Line,
    pub end: *const Line,
    /// How many to call with each block.
    pub pace: usize,
}

impl Tiles {
    /// # Safety
    /// [`IS_GRANTED`] must hold.
    pub(super) unsafe fn new() -> Self {
        // SAFETY: the CPU has tiles, and the shapes are valid.
        unsafe { asm!("ldtilecfg [{}]", in(reg) &WHOLE_TILES, options(nostack, readonly)) };
        Self(PhantomData)
    }

    /// Each of `ROWS` runs of input tiles times each of two runs of weights, summed over the blocks.
    #[inline(always)]
    pub(crate) fn multiply<const ROWS: usize>(
        &mut self,
        inputs: [&[Tile]; ROWS],
        weights: [&[Tile]; 2],
        sums: &mut [[Tile; 2]; 2],
        ahead: &mut Ahead,
    ) {
        let line = size_of::<Line>();
        // SAFETY: `self` proves the shapes, so each load and store covers exactly one `Tile`, and
        // each is given a reference to one. A prefetch never faults.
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
                    "tileloaddt1 tmm4, [{input} + {line}]",
                    "tileloadd tmm6, [{first} + {line}]",
                    "tdpbf16ps tmm0, tmm4, tmm6",
                    "tileloadd tmm7, [{second} + {line}]",
                    "tdpbf16ps tmm1, tmm4, tmm7",
                    input = in(reg) &inputs[0][block], first = in(reg) &weights[0][block],
                    second = in(reg) &weights[1][block], line = in(reg) line, options(nostack, readonly),
                );
                if let Some(input) = inputs.get(1) {
                    asm!(
                        "tileloaddt1 tmm5, [{input} + {line}]",
                        "tdpbf16ps tmm2, tmm5, tmm6",
                        "tdpbf16ps tmm3, tmm5, tmm7",
                        input = in(reg) &input[block], line = in(reg) line, options(nostack, readonly),
                    );
                }
                if ahead.next < ahead.end {
                    for _ in 0..ahead.pace {
                        _mm_prefetch::<_MM_HINT_T1>(ahead.next.cast());
                        ahead.next = ahead.next.wrapping_add(1);
                    }
                }
            }
            let [[a, b], [c, d]] = sums;
            asm!("tilestored [{a} + {line}], tmm0", "tilestored [{b} + {line}], tmm1",
                a = in(reg) a, b = in(reg) b, line = in(reg) line, options(nostack));
            if ROWS > 1 {
                asm!("tilestored [{c} + {line}], tmm2", "tilestored [{d} + {line}], tmm3",
                    c = in(reg) c, d = in(reg) d, line = in(reg) line, options(nostack));
            }
        }
    }
}

impl Drop for Tiles {
    fn drop(&mut self) {
        // SAFETY: the CPU has tiles, and nothing reads them again before they are set up anew.
        unsafe { asm!("tilerelease", options(nostack, nomem)) };
    }
}
