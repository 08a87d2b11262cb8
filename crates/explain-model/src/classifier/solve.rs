//! One fit at a given penalty.

use explain_base::Result;

use super::linear::Classifier;
use super::linfa_solver;
use super::problem::Problem;
use super::sparse::{self, WarmStart};
use crate::settings::Solver;

/// Minimises `Σ loss + ½ l2 |W|²` on codes that are scaled to a norm of about 1. The scale is then
/// folded into the weights, so that the classifier takes the codes as they are.
///
/// Only the sparse solver uses `tolerance` and `start`.
pub(super) fn solve(
    problem: &Problem,
    solver: Solver,
    l2: f64,
    tolerance: f64,
    start: &mut WarmStart,
) -> Result<Classifier> {
    let scale = problem.scale();
    let solution = match solver {
        Solver::Linfa => linfa_solver::fit_codes(problem, scale, l2)?,
        _ => sparse::fit(problem, scale, l2, tolerance, start),
    };
    problem.progress.go_on()?;

    Ok(Classifier::centred(solution.weights * scale, solution.bias))
}
