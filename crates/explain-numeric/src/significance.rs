//! Confidence intervals, and tests of whether a difference is chance.

use itertools::Itertools;
use rand::seq::IndexedRandom;

use super::{mean, rng};

/// The normal quantile of a 95% interval.
pub const Z: f64 = 1.959_963_984_540_054;

/// Wilson's 95% interval for a `share` of `count` trials.
pub fn wilson(share: f64, count: usize) -> [f64; 2] {
    wilson_of(share, count as f64)
}

/// The same for trials that are worth `count` independent ones.
pub fn wilson_of(share: f64, count: f64) -> [f64; 2] {
    if count <= 0.0 {
        return [0.0, 1.0];
    }
    let pad = Z * Z / count;
    let (centre, half) =
        (share + pad / 2.0, (pad * share * (1.0 - share) + pad * pad / 4.0).sqrt());
    [
        ((centre - half) / (1.0 + pad)).clamp(0.0, share),
        ((centre + half) / (1.0 + pad)).clamp(share, 1.0),
    ]
}

/// The variance of the mean of values that each have a group, by bootstrap over the groups, and their number.
/// It is raised as Student's t would for few groups.
fn bootstrap_variance(values: impl Iterator<Item = (usize, f64)>) -> (f64, usize) {
    let groups = values.into_group_map().into_iter().sorted_by_key(|(group, _)| *group);
    let groups =
        groups.map(|(_, values)| (values.iter().sum::<f64>(), values.len() as f64)).collect_vec();
    let (count, mut rng) = (groups.len(), rng(0, "bootstrap"));
    let resample = |_| {
        let drawn = (0..count).filter_map(|_| groups.choose(&mut rng));
        let (sum, size) = drawn.fold((0.0, 0.0), |all, group| (all.0 + group.0, all.1 + group.1));
        sum / size
    };
    let means = (0..(2_000_000 / count.max(1)).clamp(100, 2000)).map(resample).collect_vec();
    let (centre, freedom) = (mean(means.iter().copied()), count.saturating_sub(1).max(1) as f64);
    (
        mean(means.iter().map(|value| (value - centre).powi(2)))
            * (1.0 + 1.0 / freedom)
            * (1.0 + 1.4 / freedom).powi(2),
        count,
    )
}

/// The 95% interval for the share of hits, each with its group. Where groups repeat, it is Wilson's for
/// as many trials as the bootstrap finds them worth (Korn and Graubard, 1998).
pub fn share_interval(hits: impl Iterator<Item = (usize, bool)> + Clone) -> [f64; 2] {
    let values = hits.map(|(group, hit)| (group, f64::from(hit)));
    let (share, count) = (mean(values.clone().map(|(_, hit)| hit)), values.clone().count());
    if values.clone().map(|(group, _)| group).all_unique() {
        return wilson(share, count);
    }
    let (variance, groups) = bootstrap_variance(values);
    wilson_of(
        share,
        if variance > 1e-12 {
            (share * (1.0 - share) / variance).min(count as f64)
        } else {
            groups as f64
        },
    )
}

/// Whether the first of two classifiers is right more often than chance explains, on the same grouped pictures.
pub fn is_better(pairs: impl Iterator<Item = (usize, [bool; 2])> + Clone) -> bool {
    let gaps = pairs.map(|(group, [a, b])| (group, f64::from(a) - f64::from(b)));
    let (variance, groups) = bootstrap_variance(gaps.clone());
    groups > 2 && mean(gaps.map(|(_, gap)| gap)) > Z * variance.sqrt()
}

/// The exact McNemar test: the chance that fair coins part `a + b` ways at least this unevenly.
pub fn mcnemar(a: usize, b: usize) -> f64 {
    let count = (a + b) as f64;
    let (mut log_term, mut tail) = (-count * std::f64::consts::LN_2, 0.0);
    for heads in (0..=a.min(b)).map(|heads| heads as f64) {
        tail += log_term.exp();
        log_term += ((count - heads) / (heads + 1.0)).ln();
    }
    f64::min(1.0, 2.0 * tail)
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn interval_covers_the_share_on_new_groups_where_one_that_counts_pictures_does_not() {
        let (mut rng, mut covered) = (rng(0, "test"), [0, 0]);
        for _ in 0..100 {
            let mut hits = Vec::new();
            for group in 0..20 {
                let chance = if rng.random_bool(0.7) { 0.95 } else { 0.1 };
                hits.extend((0..rng.random_range(2..16)).map(|_| (group, rng.random_bool(chance))));
            }
            let naive = wilson(mean(hits.iter().map(|hit| hit.1.into())), hits.len());
            for (count, [low, high]) in
                covered.iter_mut().zip([share_interval(hits.iter().copied()), naive])
            {
                *count += usize::from((low..high).contains(&0.695));
            }
        }
        assert!(covered[0] >= 90 && covered[1] < 75, "{covered:?}");
    }
}
