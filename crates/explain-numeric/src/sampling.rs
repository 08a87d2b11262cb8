//! Seeded random choices.

use ndarray::Array2;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{id_count, unit};

/// Returns the random generator for one `purpose`. Each purpose has a stream of its own, so drawing
/// more numbers for one choice never changes another.
pub fn rng(seed: u64, purpose: &str) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(xxhash_rust::xxh3::xxh3_64_with_seed(purpose.as_bytes(), seed))
}

/// Returns a matrix whose rows are uniformly random unit vectors.
pub fn random_atoms(shape: (usize, usize), seed: u64) -> Array2<f32> {
    let mut rng = rng(seed, "random dictionary");
    unit(Array2::from_shape_simple_fn(shape, || rng.sample(rand_distr::StandardNormal)))
}

/// Returns, for each class, the indices of its rows in random order.
pub fn shuffled_classes(labels: &[usize], rng: &mut ChaCha8Rng) -> Vec<Vec<usize>> {
    let mut classes = vec![Vec::new(); id_count(labels)];
    for (row, &label) in labels.iter().enumerate() {
        classes[label].push(row);
    }

    for rows in &mut classes {
        rows.shuffle(rng);
    }
    classes
}

/// Draws a stratified sample of at most `limit` rows, and returns their indices in ascending order.
/// Every class gets one row first, and the rest follow the classes' proportions.
pub fn stratified(labels: &[usize], limit: usize, rng: &mut ChaCha8Rng) -> Vec<usize> {
    // Each class's rows get evenly spaced positions from 0 to 1. Taking the lowest positions then
    // takes the same fraction of every class.
    let mut positioned = Vec::with_capacity(labels.len());
    for rows in shuffled_classes(labels, rng) {
        for (rank, &row) in rows.iter().enumerate() {
            let position = rank as f64 / rows.len() as f64;
            positioned.push((position, row));
        }
    }

    // The shuffle breaks ties between classes at random.
    positioned.shuffle(rng);
    positioned.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut rows: Vec<usize> = positioned.into_iter().take(limit).map(|(_, row)| row).collect();
    rows.sort_unstable();
    rows
}

/// Returns copies of the items at the indices `rows`, in that order.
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

        assert_eq!(subset(0).len(), 20);
        assert_eq!(select(&labels, &subset(0)).iter().sum::<usize>(), 4);
        assert_eq!(subset(0), subset(0));
        assert_ne!(subset(0), subset(1));
    }
}
