//! The inner loop of a pursuit: one pass over all the atoms, compiled once per instruction set.
//!
//! Each chosen atom adds a *direction* to an orthonormal basis, as in Gram-Schmidt. The directions
//! themselves are never formed. Only every atom's component along each of them is kept, and that
//! can be computed from the chosen atom's row of the Gram matrix.
#![allow(unsafe_code)]

use ndarray::NdFloat;

use crate::memory::{AlignedArray, prefetch};
use crate::params::span_guard;

/// A chunk has this many atoms, which gives enough independent sums to hide a multiply-add's delay.
const LANES: usize = 64;
/// The Gram row is prefetched this many chunks ahead, since it is seldom in the cache.
const PREFETCH_CHUNKS: usize = 6;

/// Rounds a number of atoms up to whole chunks.
pub(crate) fn padded(atoms: usize) -> usize {
    atoms.next_multiple_of(LANES)
}

/// Returns the index in [`Pass::directions`] of an atom's component along a step's direction.
///
/// There is room for `max_steps` steps. All the steps of one chunk of atoms are stored together, so
/// that a pass reads them as one stream.
pub(crate) fn direction_index(atom: usize, step: usize, max_steps: usize) -> usize {
    let chunk = atom / LANES;
    let lane = atom % LANES;
    (chunk * max_steps + step) * LANES + lane
}

/// The update of every atom's state after one atom is chosen.
///
/// A slice with a value for each atom has the [`padded`] length.
pub struct Pass<'a, T> {
    /// This is the chosen atom's row of the Gram matrix.
    pub gram_row: &'a [T],
    /// This holds every atom's component along each direction, laid out by [`direction_index`].
    /// The pass writes the components along the new direction, as step `overlaps.len()`.
    pub directions: &'a mut [T],
    /// These are the chosen atom's components along the earlier directions.
    pub overlaps: &'a [T],
    /// This is one over the norm of the chosen atom's part outside the span of the earlier atoms.
    pub inverse_norm: T,
    /// This is the residual's component along the new direction.
    pub component: T,
    /// This holds every atom's dot product with the residual.
    pub correlations: &'a mut [T],
    /// This holds every atom's squared norm outside the span of the chosen atoms.
    pub outside: &'a mut [T],
    /// If this is true, `outside` shrinks by the new direction. It is true for all rules but MP.
    pub project: bool,
    /// If this is true, an atom's score is divided by its `outside`, as IP-OMP requires.
    pub normalise: bool,
}

/// An atom that could be chosen next, with its score.
#[derive(Clone, Copy)]
struct Scored<T> {
    score: T,
    atom: usize,
}

impl<T: NdFloat> Scored<T> {
    /// A tie goes to the earlier atom, so the choice does not depend on the order of the pass.
    #[inline(always)]
    fn beats(self, other: Self) -> bool {
        self.score > other.score || (self.score == other.score && self.atom < other.atom)
    }
}

impl<T: NdFloat> Pass<'_, T> {
    /// Applies the update, and returns the best atom that is still outside the span, if any is.
    pub(crate) fn run(self) -> Option<usize> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the CPU has the feature that the function was compiled for.
            return unsafe { self.avx512() };
        } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: the CPU has the features that the function was compiled for.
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

    /// Does the work of [`run`](Self::run). `FMA` says that the CPU has a fused multiply-add.
    ///
    /// This and its helpers are always inlined, so that they get the caller's instruction set.
    #[inline(always)]
    fn sweep<const FMA: bool>(self) -> Option<usize> {
        let gram_row = self.gram_row.as_chunks::<LANES>().0;
        let directions = self.directions.as_chunks_mut::<LANES>().0;
        let correlations = self.correlations.as_chunks_mut::<LANES>().0;
        let outside = self.outside.as_chunks_mut::<LANES>().0;

        let chunks = gram_row.len();
        let step = self.overlaps.len();
        let max_steps = directions.len() / chunks;

        // The rules differ by these two numbers, which keeps branches out of the loops. No squared
        // norm is above 1, so a minimum divisor of 1 turns the division off.
        let shrink = if self.project { T::one() } else { T::zero() };
        let min_divisor = if self.normalise { span_guard() } else { T::one() };

        // Passes go back and forth, so that each starts with what the last one left in the cache.
        let chunk_at = |turn: usize| {
            if step.is_multiple_of(2) { turn } else { (chunks - 1).wrapping_sub(turn) }
        };
        for turn in 0..PREFETCH_CHUNKS {
            prefetch_chunk(gram_row, chunk_at(turn));
        }

        let mut best: Option<Scored<T>> = None;
        let mut score_to_reach = T::zero();
        for turn in 0..chunks {
            prefetch_chunk(gram_row, chunk_at(turn + PREFETCH_CHUNKS));
            let chunk = chunk_at(turn);

            // Compute each atom's product with the part of the chosen atom that is new.
            let products = &mut AlignedArray(gram_row[chunk]).0;
            let upcoming =
                directions.as_ptr().wrapping_add(chunk_at(turn + 1).wrapping_mul(max_steps));
            let directions = &mut directions[chunk * max_steps..][..=step];
            subtract_overlaps::<T, FMA>(products, directions, self.overlaps, upcoming);

            // Store the new direction, and take it out of the residual and of each atom.
            // Each loop writes to one array, so the compiler need not check whether they overlap.
            for product in products.iter_mut() {
                *product *= self.inverse_norm;
            }
            let along = &*products;
            directions[step] = *along;

            let correlations = &mut correlations[chunk];
            for lane in 0..LANES {
                correlations[lane] =
                    minus_product::<T, FMA>(correlations[lane], self.component, along[lane]);
            }

            let outside = &mut outside[chunk];
            for lane in 0..LANES {
                outside[lane] =
                    minus_product::<T, FMA>(outside[lane], shrink * along[lane], along[lane]);
            }

            let mut may_hold_best = false;
            for lane in 0..LANES {
                let square = correlations[lane] * correlations[lane];
                may_hold_best |= square >= score_to_reach * larger(outside[lane], min_divisor);
            }

            // Exact scores need divisions, so they are computed only for the few promising chunks.
            if may_hold_best
                && let Some(found) = best_in_chunk(chunk, correlations, outside, min_divisor)
                && best.is_none_or(|best| found.beats(best))
            {
                best = Some(found);
                // The margin is larger than any rounding error, so that no tie is missed.
                score_to_reach = found.score - found.score * T::epsilon().sqrt();
            }
        }
        best.map(|best| best.atom)
    }
}

/// Prefetches a chunk of a row, or does nothing if the chunk is out of range.
#[inline(always)]
fn prefetch_chunk<T>(row: &[[T; LANES]], chunk: usize) {
    if let Some(values) = row.get(chunk) {
        prefetch(values);
    }
}

/// Subtracts from the atoms' products with the chosen atom what the earlier directions account for.
///
/// It also prefetches the `upcoming` directions, which are those of the next chunk.
#[inline(always)]
fn subtract_overlaps<T: NdFloat, const FMA: bool>(
    products: &mut [T; LANES],
    directions: &[[T; LANES]],
    overlaps: &[T],
    mut upcoming: *const [T; LANES],
) {
    for (direction, &overlap) in directions.iter().zip(overlaps) {
        prefetch(upcoming);
        upcoming = upcoming.wrapping_add(1);

        for lane in 0..LANES {
            products[lane] = minus_product::<T, FMA>(products[lane], overlap, direction[lane]);
        }
    }
}

/// Returns `value - a * b`. Without `FMA` it avoids `mul_add`, which would be emulated slowly.
#[inline(always)]
fn minus_product<T: NdFloat, const FMA: bool>(value: T, a: T, b: T) -> T {
    if FMA { (-a).mul_add(b, value) } else { value - a * b }
}

/// Returns the larger number. Unlike `max`, it has no case for NaN, so it is one instruction.
#[inline(always)]
fn larger<T: NdFloat>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// Returns the first of the chunk's best atoms, among those that are still outside the span.
#[inline(always)]
fn best_in_chunk<T: NdFloat>(
    chunk: usize,
    correlations: &[T; LANES],
    outside: &[T; LANES],
    min_divisor: T,
) -> Option<Scored<T>> {
    // An atom inside the span gets a negative score, which no other atom can have.
    let mut scores = [T::zero(); LANES];
    for lane in 0..LANES {
        let score = correlations[lane] * correlations[lane] / larger(outside[lane], min_divisor);
        scores[lane] = if outside[lane] > span_guard() { score } else { -T::one() };
    }

    // The maximum and its position are found in separate loops, which the compiler can vectorise.
    let mut maxima = scores;
    for half in [32, 16, 8, 4, 2, 1] {
        for lane in 0..half {
            maxima[lane] = larger(maxima[lane], maxima[lane + half]);
        }
    }
    let best_score = maxima[0];

    let mut first_lane = u32::MAX;
    for (lane, &score) in scores.iter().enumerate() {
        first_lane = first_lane.min(if score == best_score { lane as u32 } else { u32::MAX });
    }

    if best_score >= T::zero() {
        Some(Scored { score: best_score, atom: chunk * LANES + first_lane as usize })
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const ATOMS: usize = 5 * LANES;
    const MAX_STEPS: usize = 5;

    type Kernel = fn(Pass<f64>) -> Option<usize>;

    /// The buffers that a pass reads and writes.
    #[derive(Clone)]
    struct State {
        gram_row: Vec<f64>,
        directions: Vec<f64>,
        overlaps: Vec<f64>,
        correlations: Vec<f64>,
        outside: Vec<f64>,
    }

    impl State {
        fn random(rng: &mut ChaCha8Rng, step: usize) -> Self {
            let mut draw = |count| (0..count).map(|_| rng.random_range(-0.3..0.3)).collect();
            Self {
                gram_row: draw(ATOMS),
                directions: draw(MAX_STEPS * ATOMS),
                overlaps: draw(step),
                correlations: draw(ATOMS),
                outside: vec![0.2; ATOMS],
            }
        }

        fn ip_omp_pass(&mut self, inverse_norm: f64, component: f64) -> Pass<'_, f64> {
            Pass {
                gram_row: &self.gram_row,
                directions: &mut self.directions,
                overlaps: &self.overlaps,
                inverse_norm,
                component,
                correlations: &mut self.correlations,
                outside: &mut self.outside,
                project: true,
                normalise: true,
            }
        }
    }

    fn check_formulas(kernel: Kernel, before: &State) {
        let step = before.overlaps.len();
        let mut after = before.clone();
        let chosen = kernel(after.ip_omp_pass(1.5, 0.4));

        for atom in 0..ATOMS {
            let index = |step| direction_index(atom, step, MAX_STEPS);
            let inside: f64 = (0..step)
                .map(|earlier| before.overlaps[earlier] * before.directions[index(earlier)])
                .sum();
            let along = 1.5 * (before.gram_row[atom] - inside);
            let correlation = before.correlations[atom] - 0.4 * along;

            assert!((after.directions[index(step)] - along).abs() < 1e-14);
            assert!((after.correlations[atom] - correlation).abs() < 1e-14);
            assert!((after.outside[atom] - (0.2 - along * along)).abs() < 1e-14);
        }

        let score = |atom: usize| after.correlations[atom].powi(2) / after.outside[atom];
        let usable = (0..ATOMS).filter(|&atom| after.outside[atom] > span_guard());
        assert_eq!(chosen, usable.max_by(|&a, &b| score(a).total_cmp(&score(b))));
    }

    fn check_tie_goes_to_first_atom(kernel: Kernel, mut state: State) {
        state.outside.fill(1.0);
        state.correlations.fill(0.1);
        for tied in [70, 71, 200] {
            state.correlations[tied] = 0.5;
        }

        assert_eq!(kernel(state.ip_omp_pass(0.0, 0.0)), Some(70));
    }

    fn check(kernel: Kernel) {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        for step in 0..MAX_STEPS {
            let state = State::random(&mut rng, step);
            check_formulas(kernel, &state);
            check_tie_goes_to_first_atom(kernel, state);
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
