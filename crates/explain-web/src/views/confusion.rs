//! Counts which classes the model takes for which.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use explain_model::Task;
use explain_run::Trial;
use serde::Serialize;

/// A matrix of more classes than this would not fit on a page.
const MAX_MATRIX_CLASSES: usize = 25;
const MAX_LISTED_MISTAKES: usize = 20;

/// The number of answers for each pair of a true class and a predicted class.
type Counts = BTreeMap<(usize, usize), usize>;

/// A confusion matrix, and a list of its largest mistakes for when the matrix is not drawn.
#[derive(Serialize)]
pub(crate) struct Confusion {
    /// The matrix has a row for each true class, and a column for each predicted class.
    matrix: Option<Vec<Vec<usize>>>,
    /// Each of the commonest mistakes has its true class, its predicted class and its count.
    pairs: Vec<(usize, usize, usize)>,
}

impl Confusion {
    pub(crate) fn of(trials: &[&Trial], task: &Task) -> Self {
        let mut counts = Counts::new();
        for answer in trials.iter().flat_map(|trial| trial.answers()) {
            *counts.entry((answer.label, answer.prediction)).or_default() += 1;
        }

        // Classes of different heads are never confused, so their matrix would be nearly empty.
        let class_count = task.classes().len();
        let is_drawn = task.heads().len() == 1 && class_count <= MAX_MATRIX_CLASSES;

        Self {
            matrix: is_drawn.then(|| matrix(&counts, class_count)),
            pairs: commonest_mistakes(&counts),
        }
    }
}

fn matrix(counts: &Counts, class_count: usize) -> Vec<Vec<usize>> {
    let mut matrix = vec![vec![0; class_count]; class_count];
    for (&(label, prediction), &count) in counts {
        matrix[label][prediction] = count;
    }
    matrix
}

fn commonest_mistakes(counts: &Counts) -> Vec<(usize, usize, usize)> {
    let mut mistakes = Vec::new();
    for (&(label, prediction), &count) in counts {
        if label != prediction {
            mistakes.push((label, prediction, count));
        }
    }

    mistakes.sort_by_key(|&(_, _, count)| Reverse(count));
    mistakes.truncate(MAX_LISTED_MISTAKES);
    mistakes
}
