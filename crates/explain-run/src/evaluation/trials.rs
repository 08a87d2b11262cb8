//! All the trials of a run. This is the one place where leaked test pictures are set aside.

use explain_numeric::TestDesign;

use super::trial::{Answer, Trial};

/// A trial for each test picture, and which of them the measures count.
#[derive(Clone)]
pub struct Trials {
    all: Vec<Trial>,
    counted_rows: Vec<usize>,
}

impl Trials {
    /// Each trial's explanation must say whether its picture has leaked.
    pub(crate) fn new(all: Vec<Trial>, is_benchmark: bool) -> Self {
        let leaks = Vec::from_iter(all.iter().map(|trial| trial.why.leaked));
        Self { counted_rows: Self::rows_to_count(&leaks, is_benchmark), all }
    }

    /// The rows of the test pictures that count, given which have leaked.
    ///
    /// A leaked picture does not count, with two exceptions. A named benchmark counts all its test
    /// pictures, as published figures do. And if all have leaked, there is nothing else to measure.
    pub(crate) fn rows_to_count(leaks: &[bool], is_benchmark: bool) -> Vec<usize> {
        let counts_all = is_benchmark || !leaks.contains(&false);
        (0..leaks.len()).filter(|&row| counts_all || !leaks[row]).collect()
    }

    /// A trial for each test picture, whether or not it has leaked.
    pub fn all(&self) -> &[Trial] {
        &self.all
    }

    /// How they came about, which decides how far a figure from them can be trusted.
    pub fn design(&self) -> TestDesign {
        let last_fold = self.all.iter().filter_map(|trial| trial.why.fold).max();
        TestDesign { folds: last_fold.map(|last| last + 1) }
    }

    /// The rows of the trials that the measures are of, in ascending order.
    pub fn counted_rows(&self) -> &[usize] {
        &self.counted_rows
    }

    /// The trials that the measures are of.
    pub fn counted(&self) -> Vec<&Trial> {
        self.counted_rows.iter().map(|&row| &self.all[row]).collect()
    }

    /// Each head's answer in each of [`all`](Self::all) the trials, picture by picture.
    pub fn answers(&self) -> impl Iterator<Item = Answer<'_>> + Clone {
        self.all.iter().flat_map(Trial::answers)
    }
}
