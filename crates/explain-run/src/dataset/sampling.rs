//! The random choices about a dataset: which pictures a limit keeps, and which are held out.
//!
//! Each choice is made on the pictures in the order of their contents. It thus depends neither on
//! the files' names, nor on the order of a table's rows.

use std::collections::HashSet;

use explain_base::Result;
use explain_model::{Examples, Truth};
use explain_numeric::{Fold, Splitter, rng, select, stratified};

use crate::config::Config;

/// Pictures to choose from. Each list has an entry for each picture.
pub(super) struct Population<'a> {
    pub truth: &'a Truth,
    pub groups: &'a [usize],
    /// A hash of each picture's content.
    pub contents: &'a [u64],
}

impl<'a> Population<'a> {
    pub fn of(examples: &'a Examples) -> Self {
        Self { truth: &examples.truth, groups: &examples.groups, contents: &examples.contents }
    }

    /// Holds out about `count` pictures, and keeps each group on one side. If no group can be
    /// spared, groups are ignored, and the test pictures are later found to have leaked.
    pub fn draw_test_split(&self, count: usize, seed: u64) -> Fold {
        let order = self.truth.rows_ordered_by(self.contents);
        let strata = select(&self.truth.strata(), &order);
        let draw = |groups: &[usize]| {
            Splitter { labels: &strata, groups }.hold_out(count, &mut rng(seed, "split")).held
        };

        let mut held = draw(&select(self.groups, &order));
        if held.is_empty() {
            held = draw(&order);
        }
        Fold::holding(listed_rows(&order, &held), order.len())
    }
}

/// Deals the pictures into `count` stratified folds, and returns the rows of each.
pub(crate) fn dealt(all: &Examples, count: usize, seed: u64) -> Vec<Vec<usize>> {
    let order = all.truth.rows_ordered_by(&all.contents);
    let strata = select(&all.truth.strata(), &order);
    let splitter = Splitter { labels: &strata, groups: &select(&all.groups, &order) };

    let folds = splitter.deal(count, &mut rng(seed, "folds"));
    folds.iter().map(|positions| listed_rows(&order, positions)).collect()
}

/// Applies a config's limits on the sizes of the splits.
pub(super) struct Limiter<'a> {
    config: &'a Config,
    rule: Rule,
}

enum Rule {
    /// Draw a sample in the order of the pictures' contents.
    ByContent,
    /// Draw it in the order in which they are listed.
    AsListed,
    /// Keep the pictures of these names, which a saved run used.
    Recorded(HashSet<String>),
}

impl<'a> Limiter<'a> {
    /// `names` are those of all the pictures, in all splits.
    pub fn new<'n>(config: &'a Config, names: impl Iterator<Item = &'n str>) -> Self {
        let has_limit = config.data.train_limit.or(config.data.test_limit).is_some();
        // A named benchmark has one official order, and may be too large to read through.
        if !has_limit || config.data.official().is_some() {
            return Self { config, rule: Rule::AsListed };
        }
        let Some(recorded) = config.recorded_split() else {
            return Self { config, rule: Rule::ByContent };
        };
        // A run that did not record its training pictures drew them as they were listed.
        let Some(mut used) = recorded.trained else { return Self { config, rule: Rule::AsListed } };

        used.extend(recorded.tested.into_keys());
        used.extend(recorded.left_out);
        let present: HashSet<&str> = names.collect();
        let is_intact = used.iter().all(|name| present.contains(name.as_str()));
        Self { config, rule: if is_intact { Rule::Recorded(used) } else { Rule::ByContent } }
    }

    /// The rows of a stratified sample of at most `limit` pictures of one split, in ascending
    /// order. `contents` is called for the pictures' hashes, if those are needed.
    pub fn kept_rows(
        &self,
        truth: &Truth,
        names: &[impl AsRef<str>],
        limit: Option<usize>,
        contents: impl FnOnce() -> Result<Vec<u64>>,
    ) -> Result<Vec<usize>> {
        let all = 0..truth.len();
        let Some(limit) = limit.filter(|&limit| limit < truth.len()) else {
            return Ok(all.collect());
        };

        let order = match &self.rule {
            Rule::Recorded(used) => {
                return Ok(all.filter(|&row| used.contains(names[row].as_ref())).collect());
            }
            Rule::AsListed => all.collect(),
            Rule::ByContent => truth.rows_ordered_by(&contents()?),
        };
        let strata = select(&truth.strata(), &order);
        Ok(listed_rows(&order, &stratified(&strata, limit, &mut rng(self.config.seed, "limit"))))
    }
}

/// Turns positions in an `order` back into rows, in ascending order.
fn listed_rows(order: &[usize], positions: &[usize]) -> Vec<usize> {
    let mut rows = select(order, positions);
    rows.sort_unstable();
    rows
}
