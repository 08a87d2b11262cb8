//! Cross-validation. Every picture is tested once, by a model that never saw the picture's group.

use std::collections::{HashMap, HashSet};

use explain_base::files::some_of;
use explain_base::{Error, Progress, Result, Unusable};
use explain_model::Examples;
use explain_numeric::TestDesign;
use itertools::Itertools;

use super::groups::{Columns, Grouping, column, group_key};
use super::sampling::dealt;
use super::splits::{Dataset, Folds};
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

/// Each picture's fold, numbered from 0, if the data has a column of folds that is to be used.
pub(super) fn given_folds(
    columns: &Columns,
    config: &Config,
    progress: &Progress,
) -> Option<Vec<usize>> {
    let (title, cells) = ["fold", "kfold"].iter().find_map(|title| column(columns, title))?;
    if let Some(count) = config.data.folds {
        progress
            .note(&format!("The column {title} is not used, since {count} folds were asked for"));
        return None;
    }

    let folds = numbered_folds(cells);
    if folds.is_none() {
        progress.warn(&format!(
            "the column {title} is not used for cross-validation; for that, give every picture one \
             of 2 to {MAX_FOLDS} folds in it, or use --folds 5"
        ));
    }
    folds
}

/// Numbers the folds that some pictures name, unless one is blank, or there are too few or too
/// many.
pub(super) fn numbered_folds(cells: &[String]) -> Option<Vec<usize>> {
    let keys = cells.iter().map(|cell| group_key(cell)).collect_vec();
    // Sorting by length first puts "2" before "10".
    let names = keys.iter().unique().sorted_by_key(|key| (key.len(), *key)).collect_vec();
    if !(2..=MAX_FOLDS).contains(&names.len()) || names[0].is_empty() {
        return None;
    }
    keys.iter().map(|key| names.iter().position(|name| *name == key)).collect()
}

/// Fails if the `folds` that the data gives split a group that it declares.
pub(super) fn check_groups_are_whole(folds: &[Option<usize>], grouping: &Grouping) -> Result<()> {
    let mut first_folds = HashMap::new();
    let mut split_groups = Vec::new();
    for (name, fold) in grouping.names.iter().zip(folds) {
        let key = group_key(name);
        if !key.is_empty() && *first_folds.entry(key).or_insert(fold) != fold {
            split_groups.push(name.clone());
        }
    }
    if split_groups.is_empty() {
        return Ok(());
    }

    let names = some_of(&split_groups.into_iter().unique_by(|name| group_key(name)).collect_vec());
    Err(Error::Config(format!(
        "the data's folds split some of the groups from {}, so a model would be tested on a group \
         that it was trained on: {names}. Put each group in one fold, or use --folds 5 to have \
         folds dealt that keep each group whole",
        grouping.source
    )))
}

/// Turns each row's fold into each fold's rows. A fold with no row is dropped.
pub(super) fn rows_by_fold(folds: impl IntoIterator<Item = Option<usize>>) -> Vec<Vec<usize>> {
    let held_out = folds.into_iter().enumerate().filter_map(|(row, fold)| Some((fold?, row)));
    held_out.into_group_map().into_iter().sorted().map(|(_, rows)| rows).collect()
}

/// The rows of each of `count` folds. A saved run that is being repeated keeps the folds that it
/// had.
pub(super) fn asked_folds(all: &Examples, count: usize, config: &Config) -> Vec<Vec<usize>> {
    if let Some(recorded) = config.recorded_split()
        && let Some(folds) = recorded.folds_of(&all.names)
    {
        return rows_by_fold(folds);
    }
    dealt(all, count, config.seed)
}

impl Dataset {
    /// The cross-validation of `all`, in which each of `folds` lists the rows that it holds out.
    pub(crate) fn folded(self, all: Examples, folds: &[Vec<usize>]) -> Result<Self> {
        let mut of_train = vec![None; all.len()];
        for (fold, rows) in folds.iter().enumerate() {
            for &row in rows {
                of_train[row] = Some(fold);
            }
        }

        let test_rows = of_train.iter().positions(Option::is_some).collect_vec();
        if test_rows.is_empty() {
            return Err(Unusable::NothingToTest.into());
        }
        let of_test = of_train.iter().flatten().copied().collect();

        let classes = Self::count_classes(all.truth.task());
        let description = format!("{classes}, with {} images in {} folds", all.len(), folds.len());
        let test = all.subset(&test_rows);
        let folds = Some(Folds { count: folds.len(), of_train, of_test });
        Ok(Self { description, train: all, test, folds, ..self })
    }

    /// How its test results come about, which decides how far they can be trusted.
    pub fn design(&self) -> TestDesign {
        TestDesign { folds: self.folds.as_ref().map(|folds| folds.count) }
    }

    /// The training and test pictures of each fold. A dataset without folds is a single part.
    pub(crate) fn parts(&self) -> impl Iterator<Item = Part> {
        (0..self.design().folds.unwrap_or(1)).map(|fold| self.part(fold))
    }

    fn part(&self, fold: usize) -> Part {
        let Some(folds) = &self.folds else {
            let test_rows = (0..self.test.len()).collect();
            return Part { train: self.train.clone(), test: self.test.clone(), test_rows };
        };

        let train_rows =
            folds.of_train.iter().positions(|&other| other != Some(fold)).collect_vec();
        let test_rows = folds.of_test.iter().positions(|&other| other == fold).collect_vec();
        Part {
            train: self.train.subset(&train_rows),
            test: self.test.subset(&test_rows),
            test_rows,
        }
    }

    /// For each test picture, whether it has leaked: whether the model that judges it was trained
    /// on a copy of it, or on another picture of its group.
    pub(crate) fn leaks(&self) -> Vec<bool> {
        let Some(folds) = &self.folds else {
            let trained: HashSet<_> = self.train.groups.iter().collect();
            return self.test.groups.iter().map(|group| trained.contains(group)).collect();
        };

        // Folds that the data gave may split a set of copies that it did not declare.
        let folds_by_group = self.train.groups.iter().zip(&folds.of_train).into_group_map();
        let has_leaked = |(group, &fold): (&usize, &usize)| {
            folds_by_group.get(group).is_some_and(|all| all.iter().any(|&&it| it != Some(fold)))
        };
        self.test.groups.iter().zip(&folds.of_test).map(has_leaked).collect()
    }
}
