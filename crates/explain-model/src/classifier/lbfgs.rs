//! L-BFGS for a convex cost, in f32.
//!
//! Its vectors can hold millions of values. So each pass over them runs on all threads, and does
//! an addition and a dot product at once where it can.

use std::collections::VecDeque;
use std::mem::swap;

use encoder_kernels::Isa;
use encoder_kernels::logistic::{self, Line};
use explain_base::Progress;
use explain_numeric::parallel;

use super::loss::zero_lines;
use super::preconditioner::Preconditioner;

/// The number of lines that a thread takes at once. Sums are grouped by these chunks, so they come
/// out the same on any number of threads.
const LINES_PER_CHUNK: usize = 2048;

/// The tuned numbers of the optimiser.
struct LbfgsParams {
    /// The optimiser gives up once it has evaluated the cost more often than this.
    max_evaluations: usize,
    /// The number of past steps from which the curvature is estimated.
    history_length: usize,
    /// A gradient at zero below this share of the cost is only rounding: there is nothing to learn.
    negligible_gradient: f64,
    /// A step that is still too long after this many cuts is lost in rounding.
    max_cuts: usize,
    /// A step is accepted if the cost falls by this share of what the slope promised (Armijo).
    sufficient_decrease: f64,
    /// Near the minimum, rounding hides a fall in the cost. A relative rise this small is ignored,
    /// and the slope decides.
    cost_rounding: f64,
    /// The slope accepts a step unless the cost now climbs at this share of the rate it fell at.
    max_overshoot: f64,
    /// A cut leaves at least this share of a step's length.
    min_kept_length: f64,
    /// A cut leaves at most this share of a step's length.
    max_kept_length: f64,
}

const PARAMS: LbfgsParams = LbfgsParams {
    max_evaluations: 1000,
    history_length: 5,
    negligible_gradient: 1e-7,
    max_cuts: 12,
    sufficient_decrease: 1e-4,
    cost_rounding: 1e-6,
    max_overshoot: 0.8,
    min_kept_length: 0.05,
    max_kept_length: 0.7,
};

/// A convex cost of a matrix, whose rows are padded to whole lines.
pub(super) trait Objective {
    /// Returns a first guess at the cost's curvature.
    fn preconditioner(&self) -> Preconditioner;

    /// Returns the cost at `point`, and overwrites `gradient` with the gradient there.
    fn evaluate(&self, point: &[Line], gradient: &mut [Line]) -> f64;
}

/// What one past step says about the curvature.
struct Correction {
    step: Vec<Line>,
    /// The change that the step made in the gradient.
    change: Vec<Line>,
    /// The dot product of the step and the change.
    product: f64,
    /// How much longer the step was than the preconditioner suggests for that change.
    gain: f32,
}

/// Moves `point` until the gradient has shrunk to the share `tolerance` of its size at zero.
/// Returns the share that was reached, which is larger if the optimiser gave up or was stopped.
pub(super) fn minimise(
    objective: &dyn Objective,
    point: &mut Vec<Line>,
    tolerance: f64,
    progress: &Progress,
) -> f64 {
    let preconditioner = objective.preconditioner();
    let zeros = zero_lines(point.len());

    let mut gradient = zeros.clone();
    let mut cost = objective.evaluate(&zeros, &mut gradient);
    let norm_at_zero = dot(&gradient, &gradient).sqrt();
    if norm_at_zero <= PARAMS.negligible_gradient * cost {
        *point = zeros;
        return 0.0;
    }
    if *point != zeros {
        cost = objective.evaluate(point, &mut gradient);
    }

    let mut history = VecDeque::new();
    let mut direction = zeros.clone();
    let mut search =
        LineSearch { objective, point: zeros.clone(), gradient: zeros, evaluations: 0 };

    loop {
        let share = dot(&gradient, &gradient).sqrt() / norm_at_zero;
        let is_exhausted = search.evaluations > PARAMS.max_evaluations;
        if share <= tolerance || is_exhausted || progress.go_on().is_err() {
            return share;
        }

        let rate = two_loop_recursion(&mut direction, &gradient, &history, &preconditioner);
        let Some(accepted) = search.descend(point, cost, &direction, rate) else {
            return share;
        };
        cost = accepted.cost;

        // The buffers of the old point and gradient become the newest correction. Both differences
        // are old minus new, and the two signs cancel wherever the correction is used.
        let mut correction = spare_correction(&mut history, point.len());
        advance(point, &mut search.point, &mut correction.step);
        advance(&mut gradient, &mut search.gradient, &mut correction.change);

        direction.copy_from_slice(&correction.change);
        preconditioner.divide(&mut direction, 1.0);
        correction.product = accepted.product;
        correction.gain = (accepted.product / dot(&direction, &correction.change)) as f32;
        history.push_front(correction);
    }
}

/// Returns a correction to overwrite. Once the history is full, that is its oldest.
fn spare_correction(history: &mut VecDeque<Correction>, lines: usize) -> Correction {
    let is_full = history.len() == PARAMS.history_length;
    let oldest = if is_full { history.pop_back() } else { None };

    oldest.unwrap_or_else(|| Correction {
        step: zero_lines(lines),
        change: zero_lines(lines),
        product: 0.0,
        gain: 0.0,
    })
}

/// Sets `difference` to `current - next` and `current` to `next`, without copying. It leaves
/// `next` as scratch space.
fn advance(current: &mut Vec<Line>, next: &mut Vec<Line>, difference: &mut Vec<Line>) {
    add_scaled(current, -1.0, next);
    swap(current, difference);
    swap(current, next);
}

/// A backtracking line search, with the buffers that it reuses.
struct LineSearch<'a> {
    objective: &'a dyn Objective,
    /// The point that was tried last.
    point: Vec<Line>,
    /// The gradient at that point.
    gradient: Vec<Line>,
    /// How often the cost has been evaluated, over all searches.
    evaluations: usize,
}

/// A step that the line search has accepted.
struct AcceptedStep {
    cost: f64,
    /// The dot product of the step and the change that it made in the gradient.
    product: f64,
}

impl LineSearch<'_> {
    /// Steps from `start` against `direction`, along which the `cost` at first falls at `rate`.
    /// Returns `None` if rounding leaves no step that helps.
    fn descend(
        &mut self,
        start: &[Line],
        cost: f64,
        direction: &[Line],
        rate: f64,
    ) -> Option<AcceptedStep> {
        let mut length = 1.0;

        for _ in 0..PARAMS.max_cuts {
            self.point.copy_from_slice(start);
            add_scaled(&mut self.point, -length, direction);

            let new_cost = self.objective.evaluate(&self.point, &mut self.gradient);
            let new_rate = dot(&self.gradient, direction);
            self.evaluations += 1;

            let has_fallen = new_cost < cost - PARAMS.sufficient_decrease * length * rate;
            let is_level = new_cost <= cost * (1.0 + PARAMS.cost_rounding);
            if has_fallen || (is_level && new_rate > -PARAMS.max_overshoot * rate) {
                // A convex cost gives a positive product, so any other comes from rounding.
                let product = length * (rate - new_rate);
                return (product > 0.0).then_some(AcceptedStep { cost: new_cost, product });
            }

            // If the cost were a parabola, its minimum would lie at this share of the step.
            let to_minimum = rate / (rate - new_rate);
            length *= if to_minimum.is_finite() {
                to_minimum.clamp(PARAMS.min_kept_length, PARAMS.max_kept_length)
            } else {
                PARAMS.min_kept_length
            };
        }
        None
    }
}

/// Sets `direction` to the gradient divided by the curvature that the history suggests, and returns
/// its dot product with the gradient. The history's newest correction comes first.
///
/// Each addition also computes the dot product that the next turn of its loop needs.
fn two_loop_recursion(
    direction: &mut [Line],
    gradient: &[Line],
    history: &VecDeque<Correction>,
    preconditioner: &Preconditioner,
) -> f64 {
    let step_at = |index: usize| match history.get(index) {
        Some(correction) => correction.step.as_slice(),
        None => &[],
    };
    let change_before = |index: usize| match index {
        0 => gradient,
        _ => history[index - 1].change.as_slice(),
    };

    direction.copy_from_slice(gradient);
    let mut alphas = Vec::new();
    let mut along = dot(direction, step_at(0));
    for (index, correction) in history.iter().enumerate() {
        let alpha = along / correction.product;
        along = add_then_dot(direction, -alpha, &correction.change, step_at(index + 1));
        alphas.push(alpha);
    }

    let gain = history.front().map_or(1.0, |newest| newest.gain);
    preconditioner.divide(direction, gain);

    along = dot(direction, change_before(history.len()));
    for (index, correction) in history.iter().enumerate().rev() {
        let factor = alphas[index] - along / correction.product;
        along = add_then_dot(direction, factor, &correction.step, change_before(index));
    }
    along
}

/// Returns the dot product of two vectors.
pub(super) fn dot(a: &[Line], b: &[Line]) -> f64 {
    let isa = Isa::best();
    let chunks = a.chunks(LINES_PER_CHUNK).zip(b.chunks(LINES_PER_CHUNK));

    parallel::map(chunks, |(a, b)| logistic::dot(isa, a, b)).iter().sum()
}

/// Adds `factor` times `added` to `sums`.
pub(super) fn add_scaled(sums: &mut [Line], factor: f64, added: &[Line]) {
    add_then_dot(sums, factor, added, &[]);
}

/// Adds `factor` times `added` to `sums`, and returns the result's dot product with `other`, which
/// may be empty.
fn add_then_dot(sums: &mut [Line], factor: f64, added: &[Line], other: &[Line]) -> f64 {
    let isa = Isa::best();
    let chunks = sums.chunks_mut(LINES_PER_CHUNK).enumerate();

    let products = parallel::map(chunks, |(index, chunk)| {
        let start = index * LINES_PER_CHUNK;
        logistic::add(isa, chunk, factor as f32, &added[start..]);
        logistic::dot(isa, chunk, other.get(start..).unwrap_or_default())
    });
    products.iter().sum()
}
