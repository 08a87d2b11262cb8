//! The recovery trials' scores, and what they add up to.

use serde::Serialize;

use super::estimate::Estimate;
use super::grid::{Case, CodeKind};
use crate::Rule;
use crate::numeric::{mean, share};

/// A code counts as recovered below this normalised squared error.
const EXACT: f64 = 1e-14;

/// One rule's result on one trial.
#[derive(Clone, Copy)]
pub(super) struct Score {
    pub error: f64,
    pub precision: f64,
    pub recall: f64,
    /// Of this rule's support and its rival's: IP-OMP's, or OMP's for IP-OMP itself.
    pub iou: f64,
}

/// One rule's results over all the trials of a case.
pub(super) struct Summary {
    pub case: Case,
    pub rule: Rule,
    pub recovery: Estimate,
    pub median_error: Estimate,
    pub recall: Estimate,
    pub iou: Estimate,
    pub row: Row,
}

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

pub(super) fn summarise(case: Case, rule: Rule, scores: Vec<Score>) -> Summary {
    let all = |measure: fn(&Score) -> f64| scores.iter().map(measure).collect::<Vec<_>>();
    let (Case { n, m, s, code, snr_db }, trials) = (case, scores.len());
    let recovery = Estimate::share(share(scores.iter().map(|score| score.error < EXACT)), trials);
    let median_error = Estimate::median(all(|score| score.error));
    let (recall, iou) =
        (Estimate::mean(&all(|score| score.recall)), Estimate::mean(&all(|score| score.iou)));
    let row = Row {
        n,
        m,
        s,
        code,
        snr_db,
        rule,
        trials,
        recovery: recovery.value,
        recovery_low: recovery.low,
        recovery_high: recovery.high,
        mean_error: mean(scores.iter().map(|score| score.error)),
        median_error: median_error.value,
        support_precision: mean(scores.iter().map(|score| score.precision)),
        support_recall: recall.value,
        support_iou: iou.value,
    };
    Summary { case, rule, recovery, median_error, recall, iou, row }
}
