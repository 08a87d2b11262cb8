//! The same objective through linfa-logistic, which takes dense rows.

use linfa::Dataset;
use linfa::traits::Fit;
use linfa_logistic::MultiLogisticRegression;
use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::Problem;
use crate::{Error, Result, Unusable};

/// Dense codes past this many values would take over 2 GiB.
const MAX_VALUES: usize = 1 << 28;

/// Weights and biases for `rows`. Each class must have a row.
pub(super) fn fit_dense(
    rows: Array2<f64>,
    labels: Vec<usize>,
    l2: f64,
    tolerance: f64,
) -> Result<(Array2<f64>, Array1<f64>)> {
    let settings =
        MultiLogisticRegression::new().alpha(l2).gradient_tolerance(tolerance).max_iterations(1000);
    let fitted = settings
        .fit(&Dataset::new(rows, Array1::from(labels)))
        .map_err(|cause| Unusable::Fit(cause.to_string()))?;
    Ok((fitted.params().clone(), fitted.intercept().clone()))
}

pub(super) fn fit_codes(
    problem: &Problem,
    scale: f64,
    l2: f64,
) -> Result<(Array2<f64>, Array1<f64>)> {
    let (examples, atoms) = (&problem.examples, problem.atoms);
    if examples.len().saturating_mul(atoms) > MAX_VALUES {
        return Err(Error::Config("these codes are too large for linfa, which needs them dense; set classifier.solver to \"sparse\"".into()));
    }
    let mut rows = Array2::zeros((examples.len(), atoms));
    for (mut row, (code, _)) in rows.outer_iter_mut().zip(examples) {
        code.entries
            .iter()
            .for_each(|entry| row[entry.atom] = f64::from(entry.coefficient) * scale);
    }
    // `z (U + T V)` is a plain linear model on the features `z` and `z T`.
    let ties = problem.ties.map(|ties| ties.matrix.mapv(f64::from));
    if let Some(ties) = &ties {
        rows = concatenate![Axis(1), rows, rows.dot(ties)];
    }
    let (stacked, bias) = fit_dense(rows, problem.labels(), l2, 1e-4)?;
    let direct = stacked.slice(s![..atoms, ..]);
    let tied = ties.map(|ties| ties.dot(&stacked.slice(s![atoms.., ..])));
    Ok((tied.map_or(direct.to_owned(), |tied| tied + direct), bias))
}
