//! The one way in which pictures are parted into those to learn from and those to test on. Each class
//! is spread evenly, and the pictures of one group stay together.

use std::cmp::Reverse;

use itertools::Itertools;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::stratified;

/// A class and a group for each row.
#[derive(Clone, Copy)]
pub struct Splitter<'a> {
    pub labels: &'a [usize],
    pub groups: &'a [usize],
}

/// The rows to learn from, and those that are held out. Both ascend.
pub struct Fold {
    pub rest: Vec<usize>,
    pub held: Vec<usize>,
}

impl Splitter<'_> {
    /// Each group's commonest class and its rows, in the order of their first rows.
    fn members(self) -> Vec<(usize, Vec<usize>)> {
        let groups = self.groups.iter().copied().zip(0..).into_group_map().into_values().sorted();
        let commonest = |rows: &[usize]| {
            let runs = rows.iter().map(|&row| self.labels[row]).sorted().dedup_with_count();
            runs.max().map_or(0, |(_, label)| label)
        };
        groups.map(|rows| (commonest(&rows), rows)).collect()
    }

    /// The rows that each of at most `count` folds holds out. A row is in none if holding it out would
    /// leave a class with nothing to learn from.
    pub fn deal(self, count: usize, rng: &mut ChaCha8Rng) -> Vec<Vec<usize>> {
        let (mut groups, mut folds) = (self.members(), vec![Vec::new(); count]);
        let sizes = self.labels.iter().counts();
        let mut dealt = vec![vec![0; count]; self.labels.iter().max().map_or(0, |last| last + 1)];
        groups.shuffle(rng);
        groups.sort_by_key(|(label, rows)| (Reverse(rows.len()), *label));
        for (label, rows) in groups {
            let added = rows.iter().map(|&row| &self.labels[row]).counts();
            let spares = |&fold: &usize| {
                added.iter().all(|(&&label, more)| dealt[label][fold] + more < sizes[&label])
            };
            let emptiest = (0..count)
                .filter(spares)
                .min_by_key(|&fold| (dealt[label][fold], folds[fold].len()));
            let Some(fold) = emptiest else { continue };
            rows.iter().for_each(|&row| dealt[self.labels[row]][fold] += 1);
            folds[fold].extend(rows);
        }
        folds.retain(|rows| !rows.is_empty());
        folds.iter_mut().for_each(|rows| rows.sort_unstable());
        folds
    }

    /// The first of `count` folds, until they have held out `enough` rows.
    pub fn folds(self, count: usize, enough: usize, rng: &mut ChaCha8Rng) -> Vec<Fold> {
        let mut so_far = 0;
        let wanted = self.deal(count, rng).into_iter().take_while(|held| {
            so_far += held.len();
            so_far - held.len() < enough
        });
        wanted.map(|held| Fold::holding(held, self.labels.len())).collect()
    }

    /// Holds out about `count` rows.
    pub fn hold_out(self, count: usize, rng: &mut ChaCha8Rng) -> Fold {
        let (labels, groups): (Vec<_>, Vec<_>) = self.members().into_iter().unzip();
        let held = (count * groups.len()).div_ceil(self.labels.len().max(1));
        let kept = stratified(
            &labels,
            groups.len().saturating_sub(held).max(labels.iter().unique().count()),
            rng,
        );
        let mut is_held = vec![true; self.labels.len()];
        kept.iter().flat_map(|&group| &groups[group]).for_each(|&row| is_held[row] = false);
        // A class that lives only in other classes' groups must be learned too.
        let mut taught: std::collections::HashSet<_> = self
            .labels
            .iter()
            .zip(&is_held)
            .filter(|(_, is_held)| !**is_held)
            .map(|(label, _)| *label)
            .collect();
        for rows in &groups {
            if rows.iter().any(|&row| !taught.contains(&self.labels[row])) {
                taught.extend(rows.iter().map(|&row| self.labels[row]));
                rows.iter().for_each(|&row| is_held[row] = false);
            }
        }
        Fold::holding(is_held.into_iter().positions(|is_held| is_held).collect(), self.labels.len())
    }
}

impl Fold {
    pub fn holding(held: Vec<usize>, rows: usize) -> Self {
        Self { rest: (0..rows).filter(|row| held.binary_search(row).is_err()).collect(), held }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::{rng, select};

    #[test]
    fn no_group_is_parted_and_every_class_is_left_to_learn_from() {
        for seed in 0..200 {
            let mut rng = rng(seed, "test");
            let (count, most) = (rng.random_range(4..80), rng.random_range(2..40));
            let groups = Vec::from_iter((0..count).map(|_| rng.random_range(0..most)));
            let labels = Vec::from_iter(
                groups.iter().map(|group| (group + usize::from(rng.random_bool(0.1))) % 3),
            );
            let splitter = Splitter { labels: &labels, groups: &groups };
            let folds = splitter.folds(5, count, &mut rng);
            assert!(folds.iter().flat_map(|fold| &fold.held).all_unique());
            for Fold { rest, held } in
                folds.into_iter().chain([splitter.hold_out(count / 5, &mut rng)])
            {
                assert!(held.iter().all(|&row| !select(&groups, &rest).contains(&groups[row])));
                assert!(labels.iter().all(|label| select(&labels, &rest).contains(label)));
            }
        }
    }
}
