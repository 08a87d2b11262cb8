//! Cross-validation: every picture is trained on, and also tested by a model that never saw its group.

use std::collections::HashSet;

use itertools::Itertools;

use super::groups::{Columns, column};
use super::{Dataset, Examples};
use explain_numeric::{Splitter, rng, select};
use crate::{Result, Unusable};

/// Each picture's fold, from 0, if the data gives them.
pub(super) fn given_folds(columns: &Columns) -> Option<Vec<usize>> {
    let (_, cells) = ["fold", "kfold"].iter().find_map(|title| column(columns, title))?;
    let names = cells.iter().unique().sorted_by_key(|name| (name.len(), *name)).collect_vec();
    let is_whole = (2..=100).contains(&names.len()) && !names[0].is_empty();
    cells
        .iter()
        .map(|cell| names.iter().position(|name| *name == cell).filter(|_| is_whole))
        .collect()
}

/// The rows of each of `count` folds.
pub fn dealt(all: &Examples, count: usize, seed: u64) -> Vec<Vec<usize>> {
    Splitter { labels: &all.labels, groups: &all.groups }.deal(count, &mut rng(seed, "folds"))
}

impl Dataset {
    /// Trains on `all`, and tests on the rows of its `folds`.
    pub fn folded(self, all: Examples, folds: &[Vec<usize>]) -> Result<Self> {
        let tested = folds
            .iter()
            .enumerate()
            .flat_map(|(fold, rows)| rows.iter().map(move |&row| (row, fold)));
        let (rows, of_rows): (Vec<_>, Vec<_>) = tested.sorted().unzip();
        if rows.is_empty() {
            return Err(Unusable::NothingToTest.into());
        }
        let description = format!(
            "{} classes, with {} images in {} folds",
            self.classes.names.len(),
            all.len(),
            folds.len()
        );
        Ok(Self { description, test: all.subset(&rows), train: all, folds: Some(of_rows), ..self })
    }

    /// For each fold, the rows of its test pictures and a dataset with only those. Without folds, that is all of this.
    pub fn parts(&self) -> impl Iterator<Item = (Vec<usize>, Self)> {
        let folds = self.folds.clone().unwrap_or(vec![0; self.test.len()]);
        let part = |(_, held): (usize, Vec<usize>)| {
            let tested: HashSet<_> = select(&self.test.groups, &held)
                .into_iter()
                .filter(|_| self.folds.is_some())
                .collect();
            let rest =
                self.train.groups.iter().positions(|group| !tested.contains(group)).collect_vec();
            let part = Self {
                train: self.train.subset(&rest),
                test: self.test.subset(&held),
                folds: None,
                ..self.clone()
            };
            (held, part)
        };
        folds.into_iter().zip(0..).into_group_map().into_iter().sorted().map(part)
    }

    /// For each test picture, whether a copy or a picture of its group is trained on by the model that judges it.
    pub fn leaks(&self) -> Vec<bool> {
        let trained: HashSet<_> =
            self.train.groups.iter().filter(|_| self.folds.is_none()).collect();
        self.test.groups.iter().map(|group| trained.contains(group)).collect()
    }

    /// Each picture once.
    pub fn pooled(&self) -> Examples {
        if self.folds.is_some() { self.train.clone() } else { self.train.joined(&self.test) }
    }
}
