//! Measures whether the rows of supposed groups are more alike than the rows of one class are.

use itertools::Itertools;
use ndarray::ArrayView2;

use crate::{Splitter, mean, share};

/// At most this many groups are measured.
const MAX_GROUPS: usize = 200;
/// A pair of a group's rows is ranked among at most this many other rows of the class.
const MAX_STRANGERS: usize = 50;

/// How alike the rows of some groups are.
pub struct Kinship {
    /// The number of groups that were measured. Each gave one pair of rows of one class.
    pub groups: usize,
    /// The mean share of a row's class that is less like it than the other row of its pair is. It
    /// is a half if the groups mean nothing.
    pub likeness: f64,
}

impl Kinship {
    /// Measures the `supposed` groups of some unit rows. A pair that is in one of the `known`
    /// groups already, such as two copies, is no evidence.
    pub fn of(rows: ArrayView2<f32>, supposed: Splitter, known: &[usize]) -> Self {
        let Splitter { labels, groups } = supposed;
        let rows_by_class = labels.iter().copied().zip(0..).into_group_map();
        let rows_by_group = groups.iter().zip(0..).into_group_map();

        let likeness_in = |members: Vec<usize>| {
            let first = members[0];
            let is_mate =
                |&&row: &&usize| labels[row] == labels[first] && known[row] != known[first];
            let mate = *members.iter().find(is_mate)?;

            let class = &rows_by_class[&labels[first]];
            let sampled = class.iter().step_by(class.len().div_ceil(MAX_STRANGERS));
            let strangers = sampled.filter(|&&row| groups[row] != groups[first]).collect_vec();

            let cosine = |row: usize| rows.row(first).dot(&rows.row(row));
            let to_mate = cosine(mate);
            (!strangers.is_empty())
                .then(|| share(strangers.iter().map(|&&it| cosine(it) < to_mate)))
        };

        let shared = rows_by_group.into_values().filter(|members| members.len() > 1).sorted();
        let likenesses = shared.filter_map(likeness_in).take(MAX_GROUPS).collect_vec();
        Self { groups: likenesses.len(), likeness: mean(likenesses.into_iter()) }
    }

    /// How far the likeness is above a half. By chance, each group's is uniform from 0 to 1.
    pub fn standard_errors(&self) -> f64 {
        (self.likeness - 0.5) * (12.0 * self.groups as f64).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Axis;

    use super::*;
    use crate::{random_atoms, unit};

    #[test]
    fn only_groups_whose_rows_resemble_each_other_beyond_their_class_have_kinship() {
        let labels = Vec::from_iter((0..120).map(|row| row / 60));
        let pairs = Vec::from_iter((0..120).map(|row| row / 2));
        let single = Vec::from_iter(0..120);

        let of_class = random_atoms((2, 32), 0).select(Axis(0), &labels) * 3.0;
        let of_pair = random_atoms((60, 32), 1).select(Axis(0), &pairs);
        let unrelated = &of_class + random_atoms((120, 32), 2);
        let related = unit(&unrelated + of_pair);

        let supposed = Splitter { labels: &labels, groups: &pairs };
        assert!(Kinship::of(related.view(), supposed, &single).likeness > 0.9);
        assert!(Kinship::of(unit(unrelated).view(), supposed, &single).standard_errors() < 2.0);
        assert_eq!(Kinship::of(related.view(), supposed, &pairs).groups, 0);
    }
}
