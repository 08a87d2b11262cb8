//! Solves the same problem as the sparse solver with linfa-logistic, which needs dense rows.

use explain_base::{Error, Result, Unusable};
use linfa::Dataset;
use linfa::traits::Fit;
use linfa_logistic::MultiLogisticRegression;
use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::problem::{Problem, Solution};

/// Dense codes with more values than this would take over 2 GiB.
const MAX_VALUES: usize = 1 << 28;
const MAX_ITERATIONS: u64 = 1000;
const GRADIENT_TOLERANCE: f64 = 1e-4;

/// Fits the problem's codes, each multiplied by `scale`, at the penalty `l2`.
pub(super) fn fit_codes(problem: &Problem, scale: f64, l2: f64) -> Result<Solution> {
    let codes = dense_codes(problem, scale)?;
    let Some(ties) = problem.ties else {
        return fit_dense(codes, problem.labels(), l2, GRADIENT_TOLERANCE);
    };

    // For a code `z`, the logits `z (U + T V)` are a plain linear model of `z` and `z T`.
    let ties = ties.matrix.mapv(f64::from);
    let features = concatenate![Axis(1), codes, codes.dot(&ties)];
    drop(codes);
    let stacked = fit_dense(features, problem.labels(), l2, GRADIENT_TOLERANCE)?;

    let direct = stacked.weights.slice(s![..problem.atoms, ..]);
    let tied = ties.dot(&stacked.weights.slice(s![problem.atoms.., ..]));
    Ok(Solution { weights: tied + direct, bias: stacked.bias })
}

/// Writes the codes out as a matrix with a row for each example and a column for each atom.
fn dense_codes(problem: &Problem, scale: f64) -> Result<Array2<f64>> {
    if problem.examples.len().saturating_mul(problem.atoms) > MAX_VALUES {
        let message = "these codes are too large for linfa, which needs them dense; \
                       set classifier.solver to \"sparse\"";
        return Err(Error::Config(message.into()));
    }

    let mut rows = Array2::zeros((problem.examples.len(), problem.atoms));
    for (mut row, (code, _)) in rows.outer_iter_mut().zip(&problem.examples) {
        for entry in &code.entries {
            row[entry.atom] = f64::from(entry.coefficient) * scale;
        }
    }
    Ok(rows)
}

/// Fits dense `rows`, among which each class must occur.
pub(super) fn fit_dense(
    rows: Array2<f64>,
    labels: Vec<usize>,
    l2: f64,
    tolerance: f64,
) -> Result<Solution> {
    let regression = MultiLogisticRegression::new()
        .alpha(l2)
        .gradient_tolerance(tolerance)
        .max_iterations(MAX_ITERATIONS);

    let dataset = Dataset::new(rows, Array1::from(labels));
    let fitted = regression.fit(&dataset).map_err(|cause| Unusable::Fit(cause.to_string()))?;

    Ok(Solution { weights: fitted.params().clone(), bias: fitted.intercept().clone() })
}
