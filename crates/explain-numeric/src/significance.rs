//! Confidence intervals, and tests of whether a difference could be due to chance.

use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::{mean, rng};

/// A 95% normal interval reaches this many standard errors to each side of its estimate.
pub const Z: f64 = 1.959_963_984_540_054;

/// A variance that is no larger than this is zero, apart from rounding error.
const ZERO_VARIANCE: f64 = 1e-12;

/// The settings of the bootstrap over groups.
struct BootstrapParams {
    /// All resamples together draw about this many groups, which bounds the time on a large set.
    total_draws: usize,
    /// Fewer resamples than this would give too noisy a variance.
    min_resamples: usize,
    /// More resamples than this would hardly change the variance.
    max_resamples: usize,
    /// Student's t quantile is about `Z * (1 + student_term / degrees_of_freedom)`.
    student_term: f64,
}

const BOOTSTRAP: BootstrapParams = BootstrapParams {
    total_draws: 2_000_000,
    min_resamples: 100,
    max_resamples: 2000,
    student_term: 1.4,
};

/// Returns the 95% Wilson interval for a proportion, `share`, that was seen in `count` trials.
pub fn wilson(share: f64, count: usize) -> [f64; 2] {
    wilson_of(share, count as f64)
}

/// Returns the 95% Wilson interval for an effective sample size, which need not be a whole number.
pub fn wilson_of(share: f64, count: f64) -> [f64; 2] {
    if count <= 0.0 {
        return [0.0, 1.0];
    }

    let pad = Z * Z / count;
    let centre = share + pad / 2.0;
    let half_width = (pad * share * (1.0 - share) + pad * pad / 4.0).sqrt();

    let low = (centre - half_width) / (1.0 + pad);
    let high = (centre + half_width) / (1.0 + pad);
    [low.clamp(0.0, share), high.clamp(share, 1.0)]
}

/// Returns the 95% interval for the proportion of hits, given each trial's group and outcome.
///
/// Trials of one group are not independent. If any group repeats, a bootstrap over the groups gives
/// the effective sample size for the Wilson interval (Korn and Graubard, 1998).
pub fn share_interval(hits: impl Iterator<Item = (usize, bool)> + Clone) -> [f64; 2] {
    let values = hits.map(|(group, hit)| (group, f64::from(hit)));
    let share = mean(values.clone().map(|(_, hit)| hit));
    let count = values.clone().count();

    if values.clone().map(|(group, _)| group).all_unique() {
        return wilson(share, count);
    }

    let groups = group_totals(values);
    let variance = bootstrap_variance(&groups);
    let effective_count = if variance > ZERO_VARIANCE {
        (share * (1.0 - share) / variance).min(count as f64)
    } else {
        // All resamples agree, as when every trial is a hit, so each group counts as one trial.
        groups.len() as f64
    };
    wilson_of(share, effective_count)
}

/// Tests whether the first of two classifiers is significantly more accurate than the second.
/// Each item is a picture's group, and whether each classifier got that picture right.
pub fn is_better(pairs: impl Iterator<Item = (usize, [bool; 2])> + Clone) -> bool {
    let gaps = pairs.map(|(group, [first, second])| (group, f64::from(first) - f64::from(second)));

    let groups = group_totals(gaps.clone());
    let standard_error = bootstrap_variance(&groups).sqrt();
    let mean_gap = mean(gaps.map(|(_, gap)| gap));
    groups.len() > 2 && mean_gap > Z * standard_error
}

/// Returns the two-sided p-value of the exact McNemar test. Of two classifiers, only the first is
/// right on `a` pictures, and only the second on `b`.
pub fn mcnemar(a: usize, b: usize) -> f64 {
    let tosses = (a + b) as f64;

    // The binomial terms are kept as logarithms, because the first ones underflow.
    let mut log_term = -tosses * std::f64::consts::LN_2;
    let mut tail = 0.0;
    for heads in (0..=a.min(b)).map(|heads| heads as f64) {
        tail += log_term.exp();
        log_term += ((tosses - heads) / (heads + 1.0)).ln();
    }
    f64::min(1.0, 2.0 * tail)
}

/// The sum and the number of one group's values.
struct GroupTotal {
    sum: f64,
    size: f64,
}

/// Totals `(group, value)` pairs by group, in ascending order of the groups.
fn group_totals(values: impl Iterator<Item = (usize, f64)>) -> Vec<GroupTotal> {
    let groups = values.into_group_map().into_iter().sorted_by_key(|(group, _)| *group);
    groups
        .map(|(_, values)| GroupTotal { sum: values.iter().sum(), size: values.len() as f64 })
        .collect()
}

/// Estimates the variance of the overall mean by resampling whole groups.
///
/// With few groups the bootstrap is too confident. The variance therefore gets Bessel's correction,
/// and is raised so that a normal interval is about as wide as one from Student's t.
fn bootstrap_variance(groups: &[GroupTotal]) -> f64 {
    let affordable = BOOTSTRAP.total_draws / groups.len().max(1);
    let resamples = affordable.clamp(BOOTSTRAP.min_resamples, BOOTSTRAP.max_resamples);

    let mut rng = rng(0, "bootstrap");
    let means = (0..resamples).map(|_| resampled_mean(groups, &mut rng)).collect_vec();
    let centre = mean(means.iter().copied());
    let variance = mean(means.iter().map(|value| (value - centre).powi(2)));

    let degrees_of_freedom = groups.len().saturating_sub(1).max(1) as f64;
    let bessel = 1.0 + 1.0 / degrees_of_freedom;
    let student = 1.0 + BOOTSTRAP.student_term / degrees_of_freedom;
    variance * bessel * student.powi(2)
}

/// Draws as many groups as there are, with replacement, and returns the mean of their values.
fn resampled_mean(groups: &[GroupTotal], rng: &mut ChaCha8Rng) -> f64 {
    let mut sum = 0.0;
    let mut size = 0.0;
    for group in (0..groups.len()).filter_map(|_| groups.choose(rng)) {
        sum += group.sum;
        size += group.size;
    }
    sum / size
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn interval_covers_the_share_on_new_groups_where_one_that_counts_pictures_does_not() {
        const TRUE_SHARE: f64 = 0.695;
        let covers = |[low, high]: [f64; 2]| usize::from((low..high).contains(&TRUE_SHARE));

        let mut rng = rng(0, "test");
        let mut covered_by_groups = 0;
        let mut covered_by_pictures = 0;
        for _ in 0..100 {
            let mut hits = Vec::new();
            for group in 0..20 {
                let chance = if rng.random_bool(0.7) { 0.95 } else { 0.1 };
                hits.extend((0..rng.random_range(2..16)).map(|_| (group, rng.random_bool(chance))));
            }

            let share = mean(hits.iter().map(|&(_, hit)| hit.into()));
            covered_by_groups += covers(share_interval(hits.iter().copied()));
            covered_by_pictures += covers(wilson(share, hits.len()));
        }

        assert!(covered_by_groups >= 90, "{covered_by_groups}");
        assert!(covered_by_pictures < 75, "{covered_by_pictures}");
    }
}
