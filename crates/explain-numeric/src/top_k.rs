//! Picks the highest scores from a list.

/// The buffer of candidates holds at least this many, so that it is seldom pruned.
const MIN_CANDIDATES: usize = 128;

/// Returns the indices of the `count` largest scores, best first. Among equal scores the earlier
/// comes first. A score of NaN or minus infinity is never chosen.
pub fn top(scores: &[f32], count: usize) -> Vec<usize> {
    let capacity = (2 * count).max(MIN_CANDIDATES);
    let mut candidates = Vec::with_capacity(capacity);
    let mut score_to_beat = f32::NEG_INFINITY;

    for (index, &score) in scores.iter().enumerate() {
        if score > score_to_beat {
            candidates.push(sort_key(score, index));

            // A full buffer is pruned to the best `count`. Later scores must beat the runner-up.
            if candidates.len() == capacity {
                let (_, runner_up, _) = candidates.select_nth_unstable(count);
                score_to_beat = scores[index_of(*runner_up)];
                candidates.truncate(count);
            }
        }
    }

    if candidates.len() > count {
        candidates.select_nth_unstable(count);
        candidates.truncate(count);
    }
    candidates.sort_unstable();
    candidates.into_iter().map(index_of).collect()
}

/// Returns the `count` items with the largest scores, best first.
pub fn best_of<T>(mut scored: Vec<(f32, T)>, count: usize) -> Vec<T> {
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(count).map(|(_, item)| item).collect()
}

/// Packs a score and its index into one integer, because integers sort faster than pairs.
/// A larger score gives a smaller key, and so does an earlier index among equal scores.
fn sort_key(score: f32, index: usize) -> u64 {
    // Adding zero turns -0 into 0.
    let bits = (score + 0.0).to_bits();

    // The bits of a negative float already grow as its value falls. Those of others are flipped.
    let descending = if score < 0.0 { bits } else { bits ^ (u32::MAX >> 1) };
    u64::from(descending) << 32 | index as u64
}

/// Returns the index that [`sort_key`] packed into `key`.
fn index_of(key: u64) -> usize {
    key as u32 as usize
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    #[test]
    fn top_equals_a_stable_sort() {
        let mut rng = crate::rng(0, "top");
        let values = [f32::NEG_INFINITY, -2.5, -1e-40, -0.0, 0.0, 1e-40, 0.25, f32::INFINITY];

        for case in 0..500 {
            let length = rng.random_range(0..700);
            let count = rng.random_range(0..100);
            let mut draw = |_| match case % 2 {
                0 => values[rng.random_range(0..values.len())],
                _ => rng.random_range(-1.0..0.1),
            };
            let scores: Vec<f32> = (0..length).map(&mut draw).collect();

            let mut indices: Vec<_> = (0..length).filter(|&at| scores[at] > values[0]).collect();
            indices.sort_by(|&a, &b| scores[b].partial_cmp(&scores[a]).unwrap());
            indices.truncate(count);
            assert_eq!(super::top(&scores, count), indices, "case {case}");
        }
    }
}
