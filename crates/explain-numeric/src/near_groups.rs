//! Finds groups of near-duplicates that the user did not declare, such as several photographs of
//! one object. A split that separated them would leak training data into the test set.
//!
//! Rows belong together if they are much nearer to each other than rows of one class usually are.

use disjoint::DisjointSet;
use itertools::Itertools;
use ndarray::ArrayView2;

use crate::{Splitter, centred, id_count, mean_row, neighbours, quantile, rng, shuffled_classes};

/// A set with more rows than this is not searched for near-duplicates, as that would take minutes.
pub const MOST_NEAR_ROWS: usize = 100_000;

/// The thresholds for joining rows. Each distance is a fraction of the median cosine distance
/// between two rows of the same class.
struct NearGroupParams {
    /// Rows that are nearer than this are near-duplicates in any dataset.
    duplicate_distance: f32,
    /// A dataset comes in groups if its median row has a neighbour nearer than this. That distance
    /// is 0.2 for parts photographed under several lights, and over 0.35 in eight ungrouped sets.
    grouped_set_distance: f32,
    /// In such a dataset, rows are joined up to this multiple of that median distance.
    reach_factor: f32,
    /// Rows that are farther apart than this are never joined directly.
    max_distance: f32,
    /// Only near-duplicates may grow a group past this size. Without a limit, chains of neighbours
    /// would join whole classes.
    max_group_size: usize,
    /// A group may hold at most one in this many of its class's rows, so that the class can still
    /// be learnt when the group is held out.
    min_groups_per_class: usize,
    /// Each row is considered for joining with this many of its nearest neighbours.
    neighbours_per_row: usize,
}

const PARAMS: NearGroupParams = NearGroupParams {
    duplicate_distance: 0.1,
    grouped_set_distance: 0.27,
    reach_factor: 2.0,
    max_distance: 0.4,
    max_group_size: 16,
    min_groups_per_class: 3,
    neighbours_per_row: 8,
};

/// Two neighbouring rows of the same class that are in different groups.
struct Link {
    row: usize,
    neighbour: usize,
    /// Their distance, as a fraction of the median distance within a class.
    distance: f32,
}

/// Returns each row's group, after joining the declared groups whose rows are near-duplicates.
pub fn near_groups(rows: ArrayView2<f32>, declared: Splitter) -> Vec<usize> {
    if declared.labels.len() > MOST_NEAR_ROWS {
        return declared.groups.into();
    }

    let rows = centred(rows, mean_row(rows).view());
    let mut links = find_links(rows.view(), declared);

    let reach = joining_distance(&links, declared.labels.len());
    links.retain(|link| link.distance < reach);
    links.sort_by(|a, b| a.distance.total_cmp(&b.distance));

    join_groups(&links, declared)
}

fn cosine_distance(rows: ArrayView2<f32>, a: usize, b: usize) -> f32 {
    1.0 - rows.row(a).dot(&rows.row(b))
}

/// Returns the median distance between random pairs of rows that share a class but not a group.
/// The result is never zero, so it is safe to divide by.
fn median_distance_within_class(rows: ArrayView2<f32>, declared: Splitter) -> f32 {
    let classes = shuffled_classes(declared.labels, &mut rng(0, "pairs"));
    let distances = classes
        .iter()
        .flat_map(|members| members.iter().copied().tuple_windows())
        .filter(|&(a, b)| declared.groups[a] != declared.groups[b])
        .map(|(a, b)| cosine_distance(rows, a, b));
    quantile(distances.collect(), 0.5).max(1e-6)
}

/// Lists the pairs of neighbours that could be joined.
fn find_links(rows: ArrayView2<f32>, declared: Splitter) -> Vec<Link> {
    let Splitter { labels, groups } = declared;
    let typical_distance = median_distance_within_class(rows, declared);

    let min_cosine = 1.0 - PARAMS.max_distance * typical_distance;
    let neighbours_by_row = neighbours(rows, PARAMS.neighbours_per_row, min_cosine);

    let mut links = Vec::new();
    for (row, row_neighbours) in neighbours_by_row.into_iter().enumerate() {
        for neighbour in row_neighbours {
            if groups[neighbour] != groups[row] && labels[neighbour] == labels[row] {
                let distance = cosine_distance(rows, row, neighbour) / typical_distance;
                links.push(Link { row, neighbour, distance });
            }
        }
    }
    links
}

/// Returns the distance below which rows are joined. It is larger for a dataset in which most rows
/// have a close neighbour, because such a dataset evidently comes in groups.
fn joining_distance(links: &[Link], row_count: usize) -> f32 {
    let mut nearest = vec![1.0_f32; row_count];
    for link in links {
        nearest[link.row] = nearest[link.row].min(link.distance);
    }

    let median = quantile(nearest, 0.5);
    if median < PARAMS.grouped_set_distance {
        (PARAMS.reach_factor * median).clamp(PARAMS.duplicate_distance, PARAMS.max_distance)
    } else {
        PARAMS.duplicate_distance
    }
}

/// Joins the two groups of each link in turn, unless the result would be too large.
fn join_groups(links: &[Link], declared: Splitter) -> Vec<usize> {
    let Splitter { labels, groups } = declared;
    let class_sizes = labels.iter().counts();

    let mut joined = DisjointSet::with_len(id_count(groups));
    let mut sizes = vec![0; id_count(groups)];
    for &group in groups {
        sizes[group] += 1;
    }

    for link in links {
        let first = groups[link.row];
        let second = groups[link.neighbour];
        let size = sizes[joined.root_of(first)] + sizes[joined.root_of(second)];

        let may_grow = link.distance < PARAMS.duplicate_distance || size <= PARAMS.max_group_size;
        let spares_class = PARAMS.min_groups_per_class * size <= class_sizes[&labels[link.row]];
        if may_grow && spares_class && joined.join(first, second) {
            sizes[joined.root_of(first)] = size;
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
        let origins = Vec::from_iter((0..200).map(|row| row / 5));
        let labels = Vec::from_iter(origins.iter().map(|origin| origin % 2));
        let alone = Vec::from_iter(0..200);

        let repeats = random_atoms((40, 64), 0).select(Axis(0), &origins);
        let find = |noise: f32| {
            let rows = &repeats + random_atoms((200, 64), 1) * noise;
            near_groups(rows.view(), Splitter { labels: &labels, groups: &alone })
        };

        let found = find(0.4);
        assert!(found.chunks(5).all(|group| group.iter().all_equal()));
        assert_eq!(found.iter().unique().count(), 40);
        assert_eq!(find(3.0), alone);
    }
}
