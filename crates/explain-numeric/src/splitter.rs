//! Splits rows into those to train on and those to hold out, for validation or cross-validation.
//!
//! Every split is stratified, so each class is spread evenly. The rows of one group, such as the
//! pictures of one patient, always stay on the same side, so that they cannot leak across.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::{id_count, stratified};

/// The rows to split, each described by its class and its group.
#[derive(Clone, Copy)]
pub struct Splitter<'a> {
    /// Each row's class, numbered from 0.
    pub labels: &'a [usize],
    /// Each row's group. A row that is independent of all others has a group of its own.
    pub groups: &'a [usize],
}

/// One split of the rows.
pub struct Fold {
    /// The rows to train on, in ascending order.
    pub rest: Vec<usize>,
    /// The rows that are held out, in ascending order.
    pub held: Vec<usize>,
}

/// The rows that share a group.
struct Group {
    /// The commonest class among the rows, by which the group is stratified.
    label: usize,
    rows: Vec<usize>,
}

impl Splitter<'_> {
    /// Deals the groups out to at most `count` folds, and returns the rows that each holds out.
    ///
    /// No fold may hold out a whole class, because there would be nothing left to learn it from. A
    /// group that fits no fold for that reason is never held out.
    pub fn deal(self, count: usize, rng: &mut ChaCha8Rng) -> Vec<Vec<usize>> {
        // The largest groups go first, so that the small ones can even out the folds.
        let mut groups = self.collect_groups();
        groups.shuffle(rng);
        groups.sort_by_key(|group| (Reverse(group.rows.len()), group.label));

        let class_sizes = self.labels.iter().counts();
        let mut folds = vec![Vec::new(); count];
        // `dealt[label][fold]` counts the rows of a class that a fold holds out so far.
        let mut dealt = vec![vec![0; count]; id_count(self.labels)];

        for group in groups {
            let added = group.rows.iter().map(|&row| &self.labels[row]).counts();
            let leaves_every_class = |&fold: &usize| {
                added.iter().all(|(&&label, more)| dealt[label][fold] + more < class_sizes[&label])
            };
            let emptiest = (0..count)
                .filter(leaves_every_class)
                .min_by_key(|&fold| (dealt[group.label][fold], folds[fold].len()));
            let Some(fold) = emptiest else { continue };

            for &row in &group.rows {
                dealt[self.labels[row]][fold] += 1;
            }
            folds[fold].extend(group.rows);
        }

        folds.retain(|rows| !rows.is_empty());
        for rows in &mut folds {
            rows.sort_unstable();
        }
        folds
    }

    /// Makes `count` folds, and returns only as many as it takes to hold out `enough` rows in all.
    pub fn folds(self, count: usize, enough: usize, rng: &mut ChaCha8Rng) -> Vec<Fold> {
        let mut folds = Vec::new();
        let mut held_so_far = 0;

        for held in self.deal(count, rng) {
            if held_so_far >= enough {
                break;
            }
            held_so_far += held.len();
            folds.push(Fold::holding(held, self.labels.len()));
        }
        folds
    }

    /// Makes one split that holds out about `count` rows, and leaves every class a row to train on.
    pub fn hold_out(self, count: usize, rng: &mut ChaCha8Rng) -> Fold {
        let groups = self.collect_groups();
        let group_labels = groups.iter().map(|group| group.label).collect_vec();

        let groups_to_hold = (count * groups.len()).div_ceil(self.labels.len().max(1));
        let class_count = group_labels.iter().unique().count();
        let groups_to_keep = groups.len().saturating_sub(groups_to_hold).max(class_count);

        let mut is_held = vec![true; self.labels.len()];
        for kept in stratified(&group_labels, groups_to_keep, rng) {
            for &row in &groups[kept].rows {
                is_held[row] = false;
            }
        }
        self.restore_missing_classes(&groups, &mut is_held);

        let held = is_held.into_iter().positions(|is_held| is_held).collect();
        Fold::holding(held, self.labels.len())
    }

    /// Gives held-out groups back to training until every class has a row there. Stratifying the
    /// groups misses a class that is the commonest in none of them.
    fn restore_missing_classes(self, groups: &[Group], is_held: &mut [bool]) {
        let training_rows = is_held.iter().positions(|&is_held| !is_held);
        let mut trained_classes: HashSet<_> = training_rows.map(|row| self.labels[row]).collect();

        for group in groups {
            if group.rows.iter().all(|&row| trained_classes.contains(&self.labels[row])) {
                continue;
            }
            for &row in &group.rows {
                trained_classes.insert(self.labels[row]);
                is_held[row] = false;
            }
        }
    }

    /// Returns the groups in the order of their first rows.
    fn collect_groups(self) -> Vec<Group> {
        let rows_by_group = self.groups.iter().copied().zip(0..).into_group_map();
        let in_order = rows_by_group.into_values().sorted();
        in_order.map(|rows| Group { label: self.commonest_label(&rows), rows }).collect()
    }

    fn commonest_label(self, rows: &[usize]) -> usize {
        let counted = rows.iter().map(|&row| self.labels[row]).sorted().dedup_with_count();
        counted.max().map_or(0, |(_, label)| label)
    }
}

impl Fold {
    /// Makes the split of `rows` rows that holds out `held`, which must be in ascending order.
    pub fn holding(held: Vec<usize>, rows: usize) -> Self {
        let rest = (0..rows).filter(|row| held.binary_search(row).is_err()).collect();
        Self { rest, held }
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
            let row_count = rng.random_range(4..80);
            let group_count = rng.random_range(2..40);
            let groups = Vec::from_iter((0..row_count).map(|_| rng.random_range(0..group_count)));

            // One row in ten has another class than the rest of its group.
            let label_of = |group: &usize| (group + usize::from(rng.random_bool(0.1))) % 3;
            let labels = Vec::from_iter(groups.iter().map(label_of));
            let splitter = Splitter { labels: &labels, groups: &groups };

            let mut folds = splitter.folds(5, row_count, &mut rng);
            assert!(folds.iter().flat_map(|fold| &fold.held).all_unique());

            folds.push(splitter.hold_out(row_count / 5, &mut rng));
            for Fold { rest, held } in folds {
                assert!(held.iter().all(|&row| !select(&groups, &rest).contains(&groups[row])));
                assert!(labels.iter().all(|label| select(&labels, &rest).contains(label)));
            }
        }
    }
}
