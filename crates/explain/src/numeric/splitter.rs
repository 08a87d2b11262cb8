//! The one way in which pictures are parted into those to learn from and those to test on. Each class
//! is spread evenly, and the pictures of one group stay together.

use std::cmp::Reverse;

use itertools::Itertools;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// A class and a group for each row.
#[derive(Clone, Copy)]
pub(crate) struct Splitter<'a> {
    pub labels: &'a [usize],
    pub groups: &'a [usize],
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
    pub(crate) fn deal(self, count: usize, rng: &mut ChaCha8Rng) -> Vec<Vec<usize>> {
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
}
