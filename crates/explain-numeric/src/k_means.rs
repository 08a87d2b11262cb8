//! Spherical k-means, which clusters unit vectors by their cosine similarity.

use ndarray::{Array2, ArrayView2, Axis};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::{map_products, top, unit};

/// The settings of k-means and of its k-means++ seeding.
struct KMeansParams {
    /// The centres are updated at most this many times, even if some rows still change cluster.
    max_iterations: usize,
    /// Each round of seeding reads all the rows. If more seeds than this are wanted, a round draws
    /// several, so that this many rounds are enough.
    max_seeding_rounds: usize,
    /// A round that adds a single seed picks the best of this many draws, as greedy k-means++ does.
    draws_per_seed: usize,
    /// A row within this cosine distance of a seed is a copy of it, and cannot become another seed.
    min_seed_distance: f32,
}

const PARAMS: KMeansParams = KMeansParams {
    max_iterations: 30,
    max_seeding_rounds: 200,
    draws_per_seed: 6,
    min_seed_distance: 1e-5,
};

/// Clusters rows of unit norm, and returns at most `count` centres, also of unit norm.
pub fn k_means(rows: ArrayView2<f32>, count: usize, rng: &mut ChaCha8Rng) -> Array2<f32> {
    let mut centres = rows.select(Axis(0), &choose_seeds(rows, count, rng));
    let mut previous_clusters = Vec::new();

    for _ in 0..PARAMS.max_iterations {
        if centres.is_empty() {
            break;
        }

        let clusters = map_products(rows, centres.view(), |_, cosines| top(cosines, 1)[0]);
        if clusters == previous_clusters {
            break;
        }

        centres = cluster_centres(rows, &clusters, centres.nrows());
        previous_clusters = clusters;
    }
    centres
}

/// Returns the mean direction of each of `count` clusters, and leaves out those that are empty.
fn cluster_centres(rows: ArrayView2<f32>, clusters: &[usize], count: usize) -> Array2<f32> {
    let mut sums = Array2::zeros((count, rows.ncols()));
    for (row, &cluster) in rows.outer_iter().zip(clusters) {
        sums.row_mut(cluster).scaled_add(1.0, &row);
    }
    let centres = unit(sums);

    let is_used = |&cluster: &usize| centres.row(cluster).iter().any(|&value| value != 0.0);
    let used = Vec::from_iter((0..count).filter(is_used));
    centres.select(Axis(0), &used)
}

/// Chooses at most `count` rows as the first centres, by k-means++.
fn choose_seeds(rows: ArrayView2<f32>, count: usize, rng: &mut ChaCha8Rng) -> Vec<usize> {
    let seeds_per_round = count.div_ceil(PARAMS.max_seeding_rounds);
    let is_greedy = seeds_per_round == 1;

    // These are the cosine distances to the nearest seed. They start at the largest possible, 2,
    // except that a row of zeros starts at 0, so that it is never drawn.
    let mut distances: Vec<f32> = rows.outer_iter().map(|row| 2.0 * row.dot(&row)).collect();
    let mut seeds = Vec::new();

    while seeds.len() < count {
        let missing = count - seeds.len();
        let draws = if is_greedy { PARAMS.draws_per_seed } else { seeds_per_round.min(missing) };
        let candidates = draw_by_distance(&distances, draws, rng);
        if candidates.is_empty() {
            break;
        }

        // `distances_with[row][candidate]` is the row's distance if that candidate becomes a seed.
        let candidate_rows = rows.select(Axis(0), &candidates);
        let distances_with = map_products(rows, candidate_rows.view(), |row, cosines| {
            Vec::from_iter(cosines.iter().map(|cosine| distances[row].min(1.0 - cosine)))
        });

        let accepted = if is_greedy {
            best_candidate(&distances_with, candidates.len())
        } else {
            Vec::from_iter(0..candidates.len())
        };
        for (distance, with) in distances.iter_mut().zip(&distances_with) {
            *distance = accepted.iter().map(|&candidate| with[candidate]).fold(f32::MAX, f32::min);
        }
        seeds.extend(accepted.iter().map(|&candidate| candidates[candidate]));
    }
    seeds
}

/// Draws at most `count` different rows, each with a probability in proportion to its distance.
fn draw_by_distance(distances: &[f32], count: usize, rng: &mut ChaCha8Rng) -> Vec<usize> {
    // Taking the largest keys `ln(uniform) / weight` is weighted sampling without replacement.
    let keys = Vec::from_iter(distances.iter().map(|&distance| {
        if distance > PARAMS.min_seed_distance {
            rng.random::<f32>().ln() / distance
        } else {
            f32::NEG_INFINITY
        }
    }));
    top(&keys, count)
}

/// Finds which of `count` candidates leaves the smallest total distance, as a list of one.
fn best_candidate(distances_with: &[Vec<f32>], count: usize) -> Vec<usize> {
    let total = |candidate: usize| distances_with.iter().map(|row| row[candidate]).sum::<f32>();
    let scores = Vec::from_iter((0..count).map(|candidate| -total(candidate)));
    top(&scores, 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{random_atoms, rng};

    #[test]
    fn planted_directions_are_found_and_copies_or_zeros_make_no_more() {
        let planted = random_atoms((4, 64), 0);
        let copies = planted.select(Axis(0), &Vec::from_iter((0..200).map(|row| row % 4)));
        let noisy = unit(random_atoms((200, 64), 1) * 0.2 + &copies);

        let centres = k_means(noisy.view(), 4, &mut rng(0, ""));
        let found = map_products(planted.view(), centres.view(), |_, cosines| {
            cosines.iter().any(|&cosine| cosine > 0.99)
        });
        assert_eq!(found, [true; 4]);

        assert_eq!(k_means(copies.view(), 9, &mut rng(0, "")).nrows(), 4);
        assert_eq!(k_means(Array2::zeros((5, 64)).view(), 2, &mut rng(0, "")).nrows(), 0);
    }
}
