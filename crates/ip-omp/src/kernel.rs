//! The one pass over all atoms that a step costs, compiled once per instruction set.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use crate::Real;

/// Atoms handled at once: enough independent sums to hide the latency of a multiply-add.
const LANES: usize = 64;

pub(crate) fn padded(atoms: usize) -> usize {
    atoms.next_multiple_of(LANES)
}

/// Values that start on a cache line. A load that spans two lines costs twice as much.
pub(crate) struct Aligned<T> {
    values: Vec<T>,
    start: usize,
}

impl<T: Real> Aligned<T> {
    pub(crate) fn zeros(length: usize) -> Self {
        let mut values = vec![T::zero(); length + 16];
        let start = values.as_ptr().align_offset(64).min(16);
        values.truncate(start + length);
        Self { values, start }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..]
    }
}

/// Calls for values that will soon be read. A Gram row comes from far down the memory.
#[inline(always)]
fn prefetch<T>(_values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in _values.chunks(64 / size_of::<T>()) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 CPU has SSE, and a prefetch changes no state.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) };
    }
}

/// An atom with less of its squared norm than this outside the chosen span counts as inside it:
/// the remainder would be mostly rounding error.
pub(crate) fn span_guard<T: Real>() -> T {
    T::epsilon().sqrt()
}

/// A dot product that gives the same bits on every CPU.
pub(crate) fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    #[inline(always)]
    fn plain<T: Real>(a: &[T], b: &[T]) -> T {
        let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
        let mut sums = [T::zero(); 32];
        for (a, b) in a_chunks.iter().zip(b_chunks) {
            for lane in 0..32 {
                sums[lane] += a[lane] * b[lane];
            }
        }
        let rest = a_rest.iter().zip(b_rest).fold(T::zero(), |sum, (&a, &b)| sum + a * b);
        ndarray::aview1(&sums).sum() + rest
    }

    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        #[target_feature(enable = "avx")]
        fn wide<T: Real>(a: &[T], b: &[T]) -> T {
            plain(a, b)
        }
        // SAFETY: the CPU has the feature that the function was compiled for.
        return unsafe { wide(a, b) };
    }
    plain(a, b)
}

/// One step's update. All slices have the padded length, and `earlier` has one such row per overlap.
pub(crate) struct Pass<'a, T> {
    /// The chosen atom's row of the Gram matrix.
    pub gram_row: &'a [T],
    /// Every atom's component along each earlier direction.
    pub earlier: &'a [T],
    /// The chosen atom's component along each earlier direction.
    pub overlaps: &'a [T],
    /// One over the norm of the chosen atom's part outside the span.
    pub inverse_norm: T,
    /// The residual's component along the new direction.
    pub component: T,
    /// Receives every atom's component along the new direction.
    pub direction: &'a mut [T],
    /// Every atom's product with the residual.
    pub correlations: &'a mut [T],
    /// Every atom's squared norm outside the span.
    pub outside: &'a mut [T],
    /// Whether the span grows, as it does for all but MP.
    pub project: bool,
    /// Whether scores are divided by `outside`, as IP-OMP's are.
    pub normalise: bool,
}

impl<T: Real> Pass<'_, T> {
    /// Applies the update, and returns the first of the best atoms that are still outside the span.
    pub(crate) fn run(self) -> Option<usize> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the CPU has the feature that the function was compiled for.
            return unsafe { self.avx512() };
        } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: as above.
            return unsafe { self.avx2() };
        }
        self.sweep::<{ cfg!(target_arch = "aarch64") }>()
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f")]
    fn avx512(self) -> Option<usize> {
        self.sweep::<true>()
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    fn avx2(self) -> Option<usize> {
        self.sweep::<true>()
    }

    #[inline(always)]
    fn sweep<const FMA: bool>(self) -> Option<usize> {
        let subtract = |from: T, a: T, b: T| if FMA { (-a).mul_add(b, from) } else { from - a * b };
        let gram_row = self.gram_row.as_chunks::<LANES>().0;
        let earlier = self.earlier.as_chunks::<LANES>().0;
        let direction = self.direction.as_chunks_mut::<LANES>().0;
        let correlations = self.correlations.as_chunks_mut::<LANES>().0;
        let outside = self.outside.as_chunks_mut::<LANES>().0;
        let shrink = if self.project { T::one() } else { T::zero() };
        // No squared norm is above 1, so a floor of 1 turns the division off.
        let floor = if self.normalise { span_guard() } else { T::one() };
        let mut best = [-T::one(); LANES];
        let mut best_chunk = [0_u32; LANES];
        gram_row.iter().take(3).for_each(|near| prefetch(near));
        for chunk in 0..gram_row.len() {
            gram_row.get(chunk + 3).inspect(|ahead| prefetch(*ahead));
            let mut q = gram_row[chunk];
            for (step, &overlap) in self.overlaps.iter().enumerate() {
                let row = &earlier[step * gram_row.len() + chunk];
                for lane in 0..LANES {
                    q[lane] = subtract(q[lane], overlap, row[lane]);
                }
            }
            let (mut c, mut w) = (correlations[chunk], outside[chunk]);
            for lane in 0..LANES {
                q[lane] *= self.inverse_norm;
                c[lane] = subtract(c[lane], self.component, q[lane]);
                w[lane] = subtract(w[lane], shrink * q[lane], q[lane]);
                let score = c[lane] * c[lane] / if w[lane] > floor { w[lane] } else { floor };
                let better = (w[lane] > span_guard()) & (score > best[lane]);
                best[lane] = if better { score } else { best[lane] };
                best_chunk[lane] = if better { chunk as u32 } else { best_chunk[lane] };
            }
            (direction[chunk], correlations[chunk], outside[chunk]) = (q, c, w);
        }
        first_best(&best, &best_chunk)
    }
}

#[inline(always)]
fn first_best<T: Real>(scores: &[T; LANES], chunks: &[u32; LANES]) -> Option<usize> {
    let mut folded = *scores;
    for half in [32, 16, 8, 4, 2, 1] {
        for lane in 0..half {
            let (a, b) = (folded[lane], folded[lane + half]);
            folded[lane] = if a > b { a } else { b };
        }
    }
    let mut first = u32::MAX;
    for lane in 0..LANES {
        let atom = chunks[lane] * LANES as u32 + lane as u32;
        first = first.min(if scores[lane] == folded[0] { atom } else { u32::MAX });
    }
    (folded[0] >= T::zero()).then_some(first as usize)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn check(run: impl Fn(Pass<f64>) -> Option<usize>) {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        let n = 3 * LANES;
        let mut draw =
            |count| (0..count).map(|_| rng.random_range(-0.3..0.3)).collect::<Vec<f64>>();
        let (gram_row, earlier, overlaps, start) = (draw(n), draw(2 * n), draw(2), draw(n));
        let (mut direction, mut c, mut w) = (vec![0.0; n], start.clone(), vec![0.2; n]);
        let chosen = run(Pass {
            gram_row: &gram_row,
            earlier: &earlier,
            overlaps: &overlaps,
            inverse_norm: 1.5,
            component: 0.4,
            direction: &mut direction,
            correlations: &mut c,
            outside: &mut w,
            project: true,
            normalise: true,
        });
        for j in 0..n {
            let q = 1.5 * (gram_row[j] - overlaps[0] * earlier[j] - overlaps[1] * earlier[n + j]);
            assert!((direction[j] - q).abs() < 1e-14);
            assert!((c[j] - (start[j] - 0.4 * q)).abs() < 1e-14);
            assert!((w[j] - (0.2 - q * q)).abs() < 1e-14);
        }
        let score = |j: &usize| c[*j] * c[*j] / w[*j];
        let usable = (0..n).filter(|&j| w[j] > span_guard());
        assert_eq!(chosen, usable.max_by(|a, b| score(a).total_cmp(&score(b))));
    }

    #[test]
    fn every_instruction_set_follows_the_formulas() {
        check(|pass| pass.run());
        check(|pass| pass.sweep::<false>());
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: the CPU has the features that the function was compiled for.
            check(|pass| unsafe { pass.avx2() });
        }
    }
}
