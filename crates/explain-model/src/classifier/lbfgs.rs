//! L-BFGS for a convex cost, in f32. Its vectors can hold millions of values, so each pass over them
//! does two jobs, on all threads.

use std::collections::VecDeque;

use encoder_kernels::Isa;
use encoder_kernels::logistic::{self, Line};

use super::loss::LANES;
use super::preconditioner::Preconditioner;
use crate::Progress;
use explain_numeric::parallel;

const MAX_EVALUATIONS: usize = 1000;
const REMEMBERED_STEPS: usize = 5;
/// A step that is still too long after this many cuts is lost in rounding.
const MAX_CUTS: usize = 12;
/// Lines that a thread takes at once. Sums are grouped by these, and so repeat on any threads.
const CHUNK: usize = 2048;

/// A convex cost of a matrix, whose rows are whole lines.
pub(super) trait Objective {
    fn preconditioner(&self) -> Preconditioner;

    /// Returns the cost, and overwrites `gradient`.
    fn evaluate(&self, point: &[Line], gradient: &mut [Line]) -> f64;
}

/// A step, the change that it made in the gradient, and their product.
struct Correction {
    step: Vec<Line>,
    change: Vec<Line>,
    product: f64,
    /// How much longer the step was than the guessed curvature suggests for that change.
    gain: f32,
}

/// Moves `point` until the gradient is the share `tolerance` of what it is at zero. Returns that share.
pub(super) fn minimise(
    objective: &dyn Objective,
    point: &mut Vec<Line>,
    tolerance: f64,
    progress: &Progress,
) -> f64 {
    let (preconditioner, zeros) = (objective.preconditioner(), vec![[0.0; LANES]; point.len()]);
    let mut gradient = zeros.clone();
    let mut cost = objective.evaluate(&zeros, &mut gradient);
    let first = dot(&gradient, &gradient).sqrt();
    // With nothing to learn, the gradient is only rounding.
    if first <= 1e-7 * cost {
        *point = zeros;
        return 0.0;
    }
    if *point != zeros {
        cost = objective.evaluate(point, &mut gradient);
    }
    let (mut history, mut evaluations) = (VecDeque::<Correction>::new(), 0);
    let (mut direction, mut trial, mut next) = (zeros.clone(), zeros.clone(), zeros);
    loop {
        let share = dot(&gradient, &gradient).sqrt() / first;
        if share <= tolerance || evaluations > MAX_EVALUATIONS || progress.go_on().is_err() {
            return share;
        }
        let (rate, mut length) =
            (two_loop_recursion(&mut direction, &gradient, &history, &preconditioner), 1.0);
        let reached = (0..MAX_CUTS).find_map(|_| {
            trial.copy_from_slice(point);
            add_then_dot(&mut trial, -length, &direction, &[]);
            let reached = objective.evaluate(&trial, &mut next);
            let rate_there = dot(&next, &direction);
            evaluations += 1;
            // Near the end, rounding hides a fall in the cost, but not the slope.
            let is_lower = reached < cost - 1e-4 * length * rate
                || reached <= cost * (1.0 + 1e-6) && rate_there > -0.8 * rate;
            if !is_lower {
                let level = rate / (rate - rate_there);
                length *= if level.is_finite() { level.clamp(0.05, 0.7) } else { 0.05 };
            }
            is_lower.then_some((reached, length * (rate - rate_there)))
        });
        let Some((reached, product)) = reached.filter(|&(_, product)| product > 0.0) else {
            return share;
        };
        // The old point and gradient become the newest correction, with both signs turned.
        add_then_dot(point, -1.0, &trial, &[]);
        add_then_dot(&mut gradient, -1.0, &next, &[]);
        let spare = if history.len() == REMEMBERED_STEPS { history.pop_back() } else { None };
        let (a, b) = spare.map_or_else(
            || (direction.clone(), direction.clone()),
            |pair| (pair.step, pair.change),
        );
        let step = std::mem::replace(point, std::mem::replace(&mut trial, a));
        let change = std::mem::replace(&mut gradient, std::mem::replace(&mut next, b));
        direction.copy_from_slice(&change);
        preconditioner.divide(&mut direction, 1.0);
        let gain = (product / dot(&direction, &change)) as f32;
        history.push_front(Correction { step, change, product, gain });
        cost = reached;
    }
}

/// Makes `direction` the gradient over the curvature, as the history tells it, and returns their product.
fn two_loop_recursion(
    direction: &mut [Line],
    gradient: &[Line],
    history: &VecDeque<Correction>,
    preconditioner: &Preconditioner,
) -> f64 {
    let step_of = |index: usize| history.get(index).map_or(&[][..], |pair| &pair.step);
    direction.copy_from_slice(gradient);
    let (mut along, mut shares) = (dot(direction, step_of(0)), Vec::new());
    for (index, pair) in history.iter().enumerate() {
        shares.push(along / pair.product);
        along = add_then_dot(direction, -shares[index], &pair.change, step_of(index + 1));
    }
    preconditioner.divide(direction, history.front().map_or(1.0, |newest| newest.gain));
    let change_before =
        |index: usize| index.checked_sub(1).map_or(gradient, |newer| &history[newer].change);
    along = dot(direction, change_before(history.len()));
    for (index, pair) in history.iter().enumerate().rev() {
        let factor = shares[index] - along / pair.product;
        along = add_then_dot(direction, factor, &pair.step, change_before(index));
    }
    along
}

pub(super) fn dot(a: &[Line], b: &[Line]) -> f64 {
    let (isa, parts) = (Isa::best(), a.chunks(CHUNK).zip(b.chunks(CHUNK)));
    parallel::map(parts, |(a, b)| logistic::dot(isa, a, b)).iter().sum()
}

/// Adds `factor` times `added` to `sums`, and returns their product with `other`, which may be empty.
pub(super) fn add_then_dot(sums: &mut [Line], factor: f64, added: &[Line], other: &[Line]) -> f64 {
    let isa = Isa::best();
    let part = |(index, sums): (usize, &mut [Line])| {
        logistic::add(isa, sums, factor as f32, &added[index * CHUNK..]);
        logistic::dot(isa, sums, other.get(index * CHUNK..).unwrap_or_default())
    };
    parallel::map(sums.chunks_mut(CHUNK).enumerate(), part).iter().sum()
}
