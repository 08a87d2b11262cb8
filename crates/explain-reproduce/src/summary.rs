//! Scores each recovery trial, and sums the trials up.
//!
//! A code's support is the set of atoms that it uses.

use explain_numeric::{mean, share};
use ip_omp::{Rule, SparseCode};
use ndarray::Array1;
use serde::Serialize;

use crate::estimate::Estimate;
use crate::grid::{Case, CodeKind};

/// A code counts as recovered exactly if its normalised squared error is below this.
const MAX_EXACT_ERROR: f64 = 1e-14;

/// One rule's result in one trial.
#[derive(Clone, Copy)]
pub(super) struct Score {
    /// The squared distance to the true code, divided by the true code's squared norm.
    error: f64,
    /// The share of the found support that is in the true support.
    precision: f64,
    /// The share of the true support that was found.
    recall: f64,
    /// The intersection over union of the found support and another rule's.
    iou: f64,
}

impl Score {
    /// Compares the code that a rule `found` with the true code, and with a `rival` rule's.
    pub(super) fn of(
        truth: &Array1<f64>,
        found: &SparseCode<f64>,
        rival: &SparseCode<f64>,
    ) -> Self {
        let support = found.atoms();

        let mut difference = truth.clone();
        for (&atom, coefficient) in support.iter().zip(found.coefficients()) {
            difference[atom] -= coefficient;
        }

        let true_atoms = truth.iter().filter(|&&value| value != 0.0).count();
        let right_atoms = support.iter().filter(|&&atom| truth[atom] != 0.0).count();

        let intersection = support.iter().filter(|atom| rival.atoms().contains(atom)).count();
        let union = support.len() + rival.atoms().len() - intersection;

        Self {
            error: difference.dot(&difference) / truth.dot(truth),
            precision: right_atoms as f64 / support.len().max(1) as f64,
            recall: right_atoms as f64 / true_atoms as f64,
            iou: intersection as f64 / union.max(1) as f64,
        }
    }
}

/// One rule's results over all the trials of one case.
pub(super) struct Summary {
    pub case: Case,
    pub rule: Rule,
    /// The share of the trials in which the code was recovered exactly.
    pub recovery: Estimate,
    pub median_error: Estimate,
    /// The mean of the trials' [`Score::recall`].
    pub recall: Estimate,
    /// The mean of the trials' [`Score::iou`].
    pub iou: Estimate,
    trials: usize,
    mean_error: f64,
    mean_precision: f64,
}

impl Summary {
    /// Sums up the scores of one or more trials.
    pub(super) fn of(case: Case, rule: Rule, scores: &[Score]) -> Self {
        let errors: Vec<f64> = scores.iter().map(|score| score.error).collect();
        let recalls: Vec<f64> = scores.iter().map(|score| score.recall).collect();
        let ious: Vec<f64> = scores.iter().map(|score| score.iou).collect();
        let recovered = share(errors.iter().map(|&error| error < MAX_EXACT_ERROR));

        Self {
            case,
            rule,
            trials: scores.len(),
            recovery: Estimate::share(recovered, scores.len()),
            mean_error: mean(errors.iter().copied()),
            median_error: Estimate::median(errors),
            mean_precision: mean(scores.iter().map(|score| score.precision)),
            recall: Estimate::mean(&recalls),
            iou: Estimate::mean(&ious),
        }
    }

    /// Returns the summary as a row of the table.
    pub(super) fn row(&self) -> Row {
        Row {
            n: self.case.n,
            m: self.case.m,
            s: self.case.s,
            code: self.case.code,
            snr_db: self.case.snr_db,
            rule: self.rule,
            trials: self.trials,
            recovery: self.recovery.value,
            recovery_low: self.recovery.low,
            recovery_high: self.recovery.high,
            mean_error: self.mean_error,
            median_error: self.median_error.value,
            support_precision: self.mean_precision,
            support_recall: self.recall.value,
            support_iou: self.iou.value,
        }
    }
}

/// A row of `recovery.csv`, whose columns are these fields in this order.
#[derive(Serialize)]
pub(super) struct Row {
    n: usize,
    m: usize,
    s: usize,
    code: CodeKind,
    snr_db: Option<i32>,
    rule: Rule,
    trials: usize,
    recovery: f64,
    recovery_low: f64,
    recovery_high: f64,
    mean_error: f64,
    median_error: f64,
    support_precision: f64,
    support_recall: f64,
    support_iou: f64,
}
