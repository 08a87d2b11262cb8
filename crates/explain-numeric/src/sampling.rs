//! Every random choice, each on a stream of its own so that one never shifts another.

use ndarray::Array2;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::unit;

pub fn rng(seed: u64, purpose: &str) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(xxhash_rust::xxh3::xxh3_64_with_seed(purpose.as_bytes(), seed))
}

/// Unit atoms that mean nothing.
pub fn random_atoms(shape: (usize, usize), seed: u64) -> Array2<f32> {
    let mut rng = rng(seed, "random dictionary");
    unit(Array2::from_shape_simple_fn(shape, || rng.sample(rand_distr::StandardNormal)))
}

/// The rows of each class, shuffled.
pub fn shuffled_classes(labels: &[usize], rng: &mut ChaCha8Rng) -> Vec<Vec<usize>> {
    let mut classes = vec![Vec::new(); labels.iter().max().map_or(0, |last| last + 1)];
    for (row, &label) in labels.iter().enumerate() {
        classes[label].push(row);
    }
    classes.iter_mut().for_each(|rows| rows.shuffle(rng));
    classes
}

/// At most `limit` rows, in their order, with each class present and in proportion as far as it can be.
pub fn stratified(labels: &[usize], limit: usize, rng: &mut ChaCha8Rng) -> Vec<usize> {
    let mut ranked = Vec::with_capacity(labels.len());
    for rows in shuffled_classes(labels, rng) {
        ranked.extend(
            rows.iter().enumerate().map(|(rank, &row)| (rank as f64 / rows.len() as f64, row)),
        );
    }
    ranked.shuffle(rng);
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut rows: Vec<usize> = ranked.into_iter().take(limit).map(|(_, row)| row).collect();
    rows.sort_unstable();
    rows
}

pub fn select<T: Clone>(items: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| items[row].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subset_keeps_the_class_shares_and_follows_the_seed() {
        let labels: Vec<usize> = (0..100).map(|row| usize::from(row % 5 == 0)).collect();
        let subset = |seed| stratified(&labels, 20, &mut rng(seed, "test"));
        assert_eq!((subset(0).len(), select(&labels, &subset(0)).iter().sum::<usize>()), (20, 4));
        assert_eq!(subset(0), subset(0));
        assert_ne!(subset(0), subset(1));
    }
}
