//! A dot product that gives the same bits on every CPU.
#![allow(unsafe_code)]

use ndarray::NdFloat;

/// The number of partial sums is fixed, so the order of the additions never depends on the CPU.
const PARTIAL_SUMS: usize = 32;

/// Returns the dot product of two slices of equal length.
pub(crate) fn dot<T: NdFloat>(a: &[T], b: &[T]) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        // SAFETY: the CPU has the feature that the function was compiled for.
        return unsafe { dot_avx(a, b) };
    }
    dot_portable(a, b)
}

/// Compiles the same arithmetic with wider registers.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
fn dot_avx<T: NdFloat>(a: &[T], b: &[T]) -> T {
    dot_portable(a, b)
}

#[inline(always)]
fn dot_portable<T: NdFloat>(a: &[T], b: &[T]) -> T {
    let (a_chunks, a_rest) = a.as_chunks::<PARTIAL_SUMS>();
    let (b_chunks, b_rest) = b.as_chunks::<PARTIAL_SUMS>();

    let mut sums = [T::zero(); PARTIAL_SUMS];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..PARTIAL_SUMS {
            sums[lane] += a[lane] * b[lane];
        }
    }

    let rest = a_rest.iter().zip(b_rest).fold(T::zero(), |sum, (&a, &b)| sum + a * b);
    ndarray::aview1(&sums).sum() + rest
}
