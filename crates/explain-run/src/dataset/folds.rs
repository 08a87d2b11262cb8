//! Cross-validation. Every picture is tested once, by a model that never saw the picture's group.

use std::collections::HashSet;

use explain_base::{Result, Unusable};
use explain_model::Examples;
use explain_numeric::{Splitter, rng};
use itertools::Itertools;

use super::groups::{Columns, column};
use super::splits::Dataset;
use crate::config::Config;

/// A column that names more folds than this is not taken for one of folds.
const MAX_FOLDS: usize = 100;

/// The pictures that one model learns from, and those that it is tested on.
pub(crate) struct Part {
    /// The training pictures, before any fix.
    pub train: Examples,
    /// The test pictures.
    pub test: Examples,
    /// The row that each of those has among all the dataset's test pictures.
    pub test_rows: Vec<usize>,
}

/// Each picture's fold, numbered from 0, if a column of the data gives every picture one.
pub(super) fn given_folds(columns: &Columns) -> Option<Vec<usize>> {
    let (_, cells) = ["fold", "kfold"].iter().find_map(|title| column(columns, title))?;
    if cells.iter().any(String::is_empty) {
        return None;
    }
    numbered_folds(cells)
}

/// Numbers the folds that some pictures name, unless there are too few or too many.
pub(super) fn numbered_folds(cells: &[String]) -> Option<Vec<usize>> {
    // Sorting by length first puts "2" before "10".
    let names = cells.iter().unique().sorted_by_key(|name| (name.len(), *name)).collect_vec();
    if !(2..=MAX_FOLDS).contains(&names.len()) {
        return None;
    }
    cells.iter().map(|cell| names.iter().position(|name| *name == cell)).collect()
}

/// Turns each row's fold into each fold's rows. A fold with no row is dropped.
pub(super) fn rows_by_fold(folds: impl IntoIterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let by_fold = folds.into_iter().map(|(row, fold)| (fold, row)).into_group_map();
    by_fold.into_iter().sorted().map(|(_, rows)| rows).collect()
}

/// Deals the pictures into `count` stratified folds, and returns the rows of each.
pub(crate) fn dealt(all: &Examples, count: usize, seed: u64) -> Vec<Vec<usize>> {
    let splitter = Splitter { labels: &all.truth.strata(), groups: &all.groups };
    splitter.deal(count, &mut rng(seed, "folds"))
}

/// The rows of each of `count` folds. A saved run that is being repeated keeps the folds that it
/// had.
pub(super) fn asked_folds(all: &Examples, count: usize, config: &Config) -> Vec<Vec<usize>> {
    if let Some(recorded) = config.recorded_split()
        && let Some(folds) = recorded.folds_of(&all.names)
    {
        let held_out = folds.into_iter().enumerate().filter_map(|(row, fold)| Some((row, fold?)));
        return rows_by_fold(held_out);
    }
    dealt(all, count, config.seed)
}

impl Dataset {
    /// The cross-validation of `all`, in which each of `folds` lists the rows that it holds out.
    pub(crate) fn folded(self, all: Examples, folds: &[Vec<usize>]) -> Result<Self> {
        let mut tested = Vec::new();
        for (fold, rows) in folds.iter().enumerate() {
            tested.extend(rows.iter().map(|&row| (row, fold)));
        }
        let (rows, fold_of_each): (Vec<_>, Vec<_>) = tested.into_iter().sorted().unzip();
        if rows.is_empty() {
            return Err(Unusable::NothingToTest.into());
        }

        let classes = Self::count_classes(all.truth.task());
        let description = format!("{classes}, with {} images in {} folds", all.len(), folds.len());
        let test = all.subset(&rows);
        Ok(Self { description, train: all, test, folds: Some(fold_of_each), ..self })
    }

    /// The number of folds, or 1 if this is no cross-validation.
    pub fn part_count(&self) -> usize {
        self.folds.as_ref().map_or(1, |folds| folds.iter().unique().count())
    }

    /// The training and test pictures of each fold. A dataset without folds is a single part.
    pub(crate) fn parts(&self) -> impl Iterator<Item = Part> {
        let rows_of_each = match &self.folds {
            Some(folds) => rows_by_fold(folds.iter().copied().enumerate()),
            None => vec![(0..self.test.len()).collect()],
        };
        rows_of_each.into_iter().map(|test_rows| self.part(test_rows))
    }

    fn part(&self, test_rows: Vec<usize>) -> Part {
        let test = self.test.subset(&test_rows);
        if self.folds.is_none() {
            return Part { train: self.train.clone(), test, test_rows };
        }

        // Folds that the data gave may split a group, so all of a tested group stays out.
        let tested: HashSet<_> = test.groups.iter().collect();
        let rest = self.train.groups.iter().positions(|group| !tested.contains(group));
        Part { train: self.train.subset(&rest.collect_vec()), test, test_rows }
    }

    /// For each test picture, whether it has leaked: whether the model that judges it was trained
    /// on a copy of it, or on another picture of its group.
    pub(crate) fn leaks(&self) -> Vec<bool> {
        if self.folds.is_some() {
            return vec![false; self.test.len()];
        }
        let trained: HashSet<_> = self.train.groups.iter().collect();
        self.test.groups.iter().map(|group| trained.contains(group)).collect()
    }
}
