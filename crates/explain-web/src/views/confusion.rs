//! Which classes are taken for which.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::evaluation::Outcome;

const MATRIX_CLASSES: usize = 25;
const LISTED_PAIRS: usize = 20;

#[derive(Serialize)]
pub(crate) struct Confusion {
    /// A row per true class, unless there are too many to draw.
    matrix: Option<Vec<Vec<usize>>>,
    /// The commonest mistakes, as the true class, the predicted class and the count.
    pairs: Vec<(usize, usize, usize)>,
}

impl Confusion {
    pub(crate) fn of(outcomes: &[Outcome], classes: usize) -> Self {
        let mut counts = BTreeMap::new();
        for outcome in outcomes {
            *counts.entry((outcome.label, outcome.prediction)).or_default() += 1;
        }
        let count = |cell| counts.get(&cell).copied().unwrap_or(0);
        let row = |label| (0..classes).map(|prediction| count((label, prediction))).collect();
        let mistakes = counts.iter().filter(|((label, prediction), _)| label != prediction);
        let mut pairs: Vec<_> =
            mistakes.map(|(&(label, prediction), &count)| (label, prediction, count)).collect();
        pairs.sort_by_key(|&(_, _, count)| Reverse(count));
        pairs.truncate(LISTED_PAIRS);
        Self { matrix: (classes <= MATRIX_CLASSES).then(|| (0..classes).map(row).collect()), pairs }
    }
}
