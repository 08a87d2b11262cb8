//! Cache-line alignment and prefetching for the step kernel.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use ndarray::NdFloat;

const CACHE_LINE_BYTES: usize = 64;
/// Skipping at most this many values reaches the start of a cache line, for `f32` or `f64`.
const MAX_SKIPPED_VALUES: usize = CACHE_LINE_BYTES / size_of::<f32>();

/// A buffer that starts on a cache line, because a load that spans two lines costs twice as much.
pub(crate) struct AlignedVec<T> {
    values: Vec<T>,
    /// The values before this index are padding.
    start: usize,
}

impl<T: NdFloat> AlignedVec<T> {
    pub(crate) fn zeros(length: usize) -> Self {
        let mut values = vec![T::zero(); length + MAX_SKIPPED_VALUES];
        let start = values.as_ptr().align_offset(CACHE_LINE_BYTES).min(MAX_SKIPPED_VALUES);

        values.truncate(start + length);
        Self { values, start }
    }
}

impl<T> Deref for AlignedVec<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values[self.start..]
    }
}

impl<T> DerefMut for AlignedVec<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..]
    }
}

/// An array on the stack that starts on a cache line.
#[repr(align(64))]
pub(crate) struct AlignedArray<T, const N: usize>(pub [T; N]);

/// Asks the CPU to start loading values that will soon be read. It does so only on x86-64.
///
/// The values need not lie in any allocation.
#[inline(always)]
pub(crate) fn prefetch<T, const N: usize>(_values: *const [T; N]) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<[T; N]>()).step_by(CACHE_LINE_BYTES) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 CPU has SSE, and a prefetch neither faults nor changes any state.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(_values.cast::<i8>().wrapping_add(offset)) };
    }
}
