//! One fit at one penalty.

use super::linear::Classifier;
use super::problem::Problem;
use super::{dense, sparse};
use crate::Error;
use crate::model::settings::Solver;

/// Minimises `Σ loss + ½ l2 norm(W)²` on the scaled codes, and folds the scale back into `W`.
pub(super) fn solve(
    problem: &Problem,
    solver: Solver,
    l2: f64,
    tolerance: f64,
    start: &mut sparse::Start,
) -> Result<Classifier, Error> {
    let scale = problem.scale();
    let (weights, bias) = match solver {
        Solver::Linfa => dense::fit_codes(problem, scale, l2)?,
        _ => sparse::fit(problem, scale, l2, tolerance, start),
    };
    problem.context.go_on().map(|()| Classifier::centred(weights * scale, bias))
}
