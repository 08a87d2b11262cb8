//! Groups that nobody declared: rows that lie much nearer to each other than rows of one class usually do.

use disjoint::DisjointSet;
use itertools::Itertools;
use ndarray::ArrayView2;

use super::{Splitter, centred, mean_row, neighbours, quantile, rng, shuffled_classes};

/// Distances are shares of the usual one within a class. Rows this near always belong together.
const TWINS: f32 = 0.1;
/// A set comes in groups if its median row has a neighbour this near. That is 0.2 on parts under several
/// lights, and over 0.35 on eight sets with no groups.
const GROUPED: f32 = 0.27;
/// Its groups then reach twice as far as that neighbour, up to this. They stop at a size, or they would chain.
const FARTHEST: f32 = 0.4;
const LARGEST: usize = 16;
const NEIGHBOURS: usize = 8;
/// A larger set would take minutes.
pub const MOST_NEAR_ROWS: usize = 100_000;

/// The given groups, with near ones joined.
pub fn near_groups(
    rows: ArrayView2<f32>,
    Splitter { labels, groups }: Splitter,
) -> Vec<usize> {
    if labels.len() > MOST_NEAR_ROWS {
        return groups.into();
    }
    let rows = centred(rows, mean_row(rows).view());
    let distance = |a: usize, b: usize| 1.0 - rows.row(a).dot(&rows.row(b));
    let classes = shuffled_classes(labels, &mut rng(0, "pairs"));
    let pairs = classes.iter().flat_map(|rows| rows.iter().tuple_windows());
    let usual = quantile(
        pairs.filter(|(a, b)| groups[**a] != groups[**b]).map(|(&a, &b)| distance(a, b)).collect(),
        0.5,
    )
    .max(1e-6);
    let (mut edges, mut nearest) = (Vec::new(), vec![1.0_f32; labels.len()]);
    for (row, others) in
        neighbours(rows.view(), NEIGHBOURS, 1.0 - FARTHEST * usual).into_iter().enumerate()
    {
        for other in others
            .into_iter()
            .filter(|&other| groups[other] != groups[row] && labels[other] == labels[row])
        {
            edges.push((distance(row, other) / usual, row, other));
            nearest[row] = nearest[row].min(distance(row, other) / usual);
        }
    }
    let median = quantile(nearest, 0.5);
    let reach = if median < GROUPED { (2.0 * median).clamp(TWINS, FARTHEST) } else { TWINS };
    let (count, class_sizes) =
        (groups.iter().max().map_or(0, |last| last + 1), labels.iter().counts());
    let (mut joined, mut sizes) = (DisjointSet::with_len(count), vec![0; count]);
    groups.iter().for_each(|&group| sizes[group] += 1);
    for (gap, a, b) in
        edges.into_iter().filter(|edge| edge.0 < reach).sorted_by(|a, b| a.0.total_cmp(&b.0))
    {
        let size: usize = [a, b].map(|row| sizes[joined.root_of(groups[row])]).iter().sum();
        // A class must keep groups to learn from when one is held out.
        if (gap < TWINS || size <= LARGEST)
            && 3 * size <= class_sizes[&labels[a]]
            && joined.join(groups[a], groups[b])
        {
            sizes[joined.root_of(groups[a])] = size;
        }
    }
    groups.iter().map(|&group| joined.root_of(group)).collect()
}

#[cfg(test)]
mod tests {
    use ndarray::Axis;

    use super::*;
    use crate::random_atoms;

    #[test]
    fn noisy_repeats_are_joined_and_strangers_are_not() {
        let (origins, alone) =
            (Vec::from_iter((0..200).map(|row| row / 5)), Vec::from_iter(0..200));
        let labels = Vec::from_iter(origins.iter().map(|origin| origin % 2));
        let find = |noise: f32| {
            let rows = random_atoms((40, 64), 0).select(Axis(0), &origins)
                + random_atoms((200, 64), 1) * noise;
            near_groups(rows.view(), Splitter { labels: &labels, groups: &alone })
        };
        let found = find(0.4);
        assert!(
            found.chunks(5).all(|group| group.iter().all_equal())
                && found.iter().unique().count() == 40
        );
        assert_eq!(find(3.0), alone);
    }
}
