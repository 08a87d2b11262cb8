//! The one pass over all atoms that a step costs, compiled once per instruction set.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use ndarray::NdFloat;

/// Atoms handled at once: enough independent sums to hide the latency of a multiply-add.
const LANES: usize = 64;
/// How many such chunks ahead a Gram row is called from memory.
const AHEAD: usize = 6;

pub(crate) fn padded(atoms: usize) -> usize {
    atoms.next_multiple_of(LANES)
}

/// Values that start on a cache line. A load that spans two lines costs twice as much.
pub(crate) struct Aligned<T> {
    values: Vec<T>,
    start: usize,
}

impl<T: NdFloat> Aligned<T> {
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

/// The same for values on the stack, where the compiler keeps a chunk between loops.
#[repr(align(64))]
struct OnLines<T>([T; LANES]);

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
pub(crate) fn span_guard<T: NdFloat>() -> T {
    T::epsilon().sqrt()
}

/// A dot product that gives the same bits on every CPU.
pub(crate) fn dot<T: NdFloat>(a: &[T], b: &[T]) -> T {
    #[inline(always)]
    fn plain<T: NdFloat>(a: &[T], b: &[T]) -> T {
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
        fn wide<T: NdFloat>(a: &[T], b: &[T]) -> T {
            plain(a, b)
        }
        // SAFETY: the CPU has the feature that the function was compiled for.
        return unsafe { wide(a, b) };
    }
    plain(a, b)
}

/// Where an atom's component along a step's direction lies, among those of `depth` steps. Each run of
/// atoms has its steps together, so that a pass reads them as one stream.
pub(crate) fn offset(atom: usize, step: usize, depth: usize) -> usize {
    (atom / LANES * depth + step) * LANES + atom % LANES
}

/// One step's update. All slices have the padded length, and `directions` a multiple of it.
pub struct Pass<'a, T> {
    /// The chosen atom's row of the Gram matrix.
    pub gram_row: &'a [T],
    /// Every atom's component along each direction, by [`offset`]. It receives the one after the overlaps'.
    pub directions: &'a mut [T],
    /// The chosen atom's component along each earlier direction.
    pub overlaps: &'a [T],
    /// One over the norm of the chosen atom's part outside the span.
    pub inverse_norm: T,
    /// The residual's component along the new direction.
    pub component: T,
    /// Every atom's product with the residual.
    pub correlations: &'a mut [T],
    /// Every atom's squared norm outside the span.
    pub outside: &'a mut [T],
    /// Whether the span grows, as it does for all but MP.
    pub project: bool,
    /// Whether scores are divided by `outside`, as IP-OMP's are.
    pub normalise: bool,
}

impl<T: NdFloat> Pass<'_, T> {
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
        let directions = self.directions.as_chunks_mut::<LANES>().0;
        let correlations = self.correlations.as_chunks_mut::<LANES>().0;
        let outside = self.outside.as_chunks_mut::<LANES>().0;
        let (chunks, step) = (gram_row.len(), self.overlaps.len());
        let depth = directions.len() / chunks;
        let shrink = if self.project { T::one() } else { T::zero() };
        // No squared norm is above 1, so a floor of 1 turns the division off.
        let floor = if self.normalise { span_guard() } else { T::one() };
        // Passes go back and forth, so that each starts with what the last left in the cache.
        let chunk_at = |turn: usize| {
            if step % 2 == 0 { turn } else { (chunks - 1).wrapping_sub(turn) }
        };
        let call_for =
            |turn| gram_row.get(chunk_at(turn)).into_iter().for_each(|run| prefetch(run));
        let (mut best, mut bar) = (None::<(T, usize)>, T::zero());
        (0..AHEAD).for_each(call_for);
        for turn in 0..chunks {
            call_for(turn + AHEAD);
            let chunk = chunk_at(turn);
            let q = &mut OnLines(gram_row[chunk]).0;
            let of_chunk = &mut directions[chunk * depth..][..=step];
            for (row, &overlap) in of_chunk.iter().zip(self.overlaps) {
                for lane in 0..LANES {
                    q[lane] = subtract(q[lane], overlap, row[lane]);
                }
            }
            let (direction, c, w) =
                (&mut of_chunk[step], &mut correlations[chunk], &mut outside[chunk]);
            let mut may_lead = false;
            for lane in 0..LANES {
                let q = q[lane] * self.inverse_norm;
                direction[lane] = q;
                c[lane] = subtract(c[lane], self.component, q);
                w[lane] = subtract(w[lane], shrink * q, q);
                may_lead |= c[lane] * c[lane] >= bar * larger(w[lane], floor);
            }
            // Few chunks hold a new leader, and only they are worth the divisions.
            if may_lead && let Some((score, lane)) = first_best(c, w, floor) {
                let atom = chunk * LANES + lane;
                if best.is_none_or(|(most, first)| score > most || score == most && atom < first) {
                    best = Some((score, atom));
                    // Lower by more than rounding, so that no equal is missed.
                    bar = score - score * T::epsilon().sqrt();
                }
            }
        }
        best.map(|(_, atom)| atom)
    }
}

#[inline(always)]
fn larger<T: NdFloat>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// The best score among the atoms that are outside the span, and the first that has it.
#[inline(always)]
fn first_best<T: NdFloat>(c: &[T; LANES], w: &[T; LANES], floor: T) -> Option<(T, usize)> {
    let mut scores = [T::zero(); LANES];
    for lane in 0..LANES {
        let score = c[lane] * c[lane] / larger(w[lane], floor);
        scores[lane] = if w[lane] > span_guard() { score } else { -T::one() };
    }
    let mut folded = scores;
    for half in [32, 16, 8, 4, 2, 1] {
        for lane in 0..half {
            folded[lane] = larger(folded[lane], folded[lane + half]);
        }
    }
    let mut first = u32::MAX;
    for (lane, &score) in scores.iter().enumerate() {
        first = first.min(if score == folded[0] { lane as u32 } else { u32::MAX });
    }
    (folded[0] >= T::zero()).then_some((folded[0], first as usize))
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn check(run: impl Fn(Pass<f64>) -> Option<usize>) {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        let (n, depth) = (5 * LANES, 5);
        let mut draw =
            |count| (0..count).map(|_| rng.random_range(-0.3..0.3)).collect::<Vec<f64>>();
        for step in 0..depth {
            let (gram_row, earlier, overlaps, start) =
                (draw(n), draw(depth * n), draw(step), draw(n));
            let (mut directions, mut c, mut w) = (earlier.clone(), start.clone(), vec![0.2; n]);
            let chosen = run(Pass {
                gram_row: &gram_row,
                directions: &mut directions,
                overlaps: &overlaps,
                inverse_norm: 1.5,
                component: 0.4,
                correlations: &mut c,
                outside: &mut w,
                project: true,
                normalise: true,
            });
            for j in 0..n {
                let inside: f64 =
                    (0..step).map(|s| overlaps[s] * earlier[offset(j, s, depth)]).sum();
                let q = 1.5 * (gram_row[j] - inside);
                assert!((directions[offset(j, step, depth)] - q).abs() < 1e-14);
                assert!((c[j] - (start[j] - 0.4 * q)).abs() < 1e-14);
                assert!((w[j] - (0.2 - q * q)).abs() < 1e-14);
            }
            let score = |j: &usize| c[*j] * c[*j] / w[*j];
            let usable = (0..n).filter(|&j| w[j] > span_guard());
            assert_eq!(chosen, usable.max_by(|a, b| score(a).total_cmp(&score(b))));

            let (mut c, mut w) = (vec![0.1; n], vec![1.0; n]);
            [70, 71, 200].into_iter().for_each(|tied| c[tied] = 0.5);
            let first_of_equals = run(Pass {
                gram_row: &gram_row,
                directions: &mut directions,
                overlaps: &overlaps,
                inverse_norm: 0.0,
                component: 0.0,
                correlations: &mut c,
                outside: &mut w,
                project: true,
                normalise: true,
            });
            assert_eq!(first_of_equals, Some(70));
        }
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
