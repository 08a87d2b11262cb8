use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::judge::Outcome;

const MATRIX_CLASSES: usize = 25;
const LISTED_PAIRS: usize = 20;

/// Which classes are taken for which.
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
        outcomes.iter().for_each(|outcome| {
            *counts.entry((outcome.label, outcome.prediction)).or_default() += 1
        });
        let row = |label| {
            (0..classes)
                .map(|prediction| counts.get(&(label, prediction)).map_or(0, |count| *count))
                .collect()
        };
        let mistakes = counts.iter().filter(|((label, prediction), _)| label != prediction);
        let mut pairs: Vec<_> =
            mistakes.map(|(&(label, prediction), &count)| (label, prediction, count)).collect();
        pairs.sort_by_key(|&(_, _, count)| Reverse(count));
        pairs.truncate(LISTED_PAIRS);
        Self { matrix: (classes <= MATRIX_CLASSES).then(|| (0..classes).map(row).collect()), pairs }
    }
}
