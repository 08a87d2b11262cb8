//! Compares a run with the one that it was made from, on the test pictures that both count.
//!
//! A fix can change which those are. Leaving out a training picture stops its copy from leaking.

use std::collections::HashMap;

use explain_numeric::share;
use itertools::Itertools;

use super::record::Run;
use crate::evaluation::Trial;

/// A test picture in two runs.
#[derive(Clone, Copy)]
pub struct Retried<'a> {
    /// Its index in the old run.
    pub old_row: usize,
    /// What the old run made of it.
    pub old: &'a Trial,
    /// What the new run made of it.
    pub new: &'a Trial,
}

/// How a run's predictions differ from an earlier one's. The corrected pictures, less the broken
/// ones, make up exactly the difference between the two accuracies.
pub struct Change<'a> {
    /// The number of test pictures that both runs count.
    pub compared: usize,
    /// The old run's accuracy on those.
    pub accuracy_before: f64,
    /// The new run's accuracy on them.
    pub accuracy_after: f64,
    /// Those that only the new run gets right.
    pub corrected: Vec<Retried<'a>>,
    /// Those that only the old run gets right.
    pub broken: Vec<Retried<'a>>,
}

impl Run {
    /// Compares its predictions with those of an `old` run on the same pictures.
    pub fn change_from<'a>(&'a self, old: &'a Self) -> Change<'a> {
        // A table may list one picture twice, so each name has a queue of trials.
        let counted = self.trials.counted().into_iter().rev();
        let mut by_name: HashMap<_, _> = counted.into_group_map_by(|trial| &trial.why.image);

        let mut pairs = Vec::new();
        for &old_row in old.trials.counted_rows() {
            let old = &old.trials.all()[old_row];
            let new = by_name.get_mut(&old.why.image).and_then(Vec::pop);
            pairs.extend(new.map(|new| Retried { old_row, old, new }));
        }

        let changed = pairs.iter().filter(|pair| pair.old.is_right() != pair.new.is_right());
        let (corrected, broken) = changed.copied().partition(|pair| pair.new.is_right());
        Change {
            compared: pairs.len(),
            accuracy_before: share(pairs.iter().map(|pair| pair.old.is_right())),
            accuracy_after: share(pairs.iter().map(|pair| pair.new.is_right())),
            corrected,
            broken,
        }
    }
}
