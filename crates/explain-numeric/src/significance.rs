//! Confidence intervals, and tests of whether a difference could be due to chance.
//!
//! Test pictures are rarely independent. Those of one group tend to fail together, and the models
//! of a cross-validation share most of their training pictures. Everything here allows for both.

use std::collections::BTreeMap;

/// A 95% normal interval reaches this many standard errors to each side of its estimate.
pub const Z: f64 = 1.959_963_984_540_054;

/// A difference is significant if its p-value is below this.
pub const SIGNIFICANCE_LEVEL: f64 = 0.05;

/// With fewer groups than this, no difference can be significant. Even if one classifier wins in
/// each of five groups, two equal classifiers would be as lopsided one time in sixteen.
pub const FEWEST_GROUPS_TO_COMPARE: usize = 6;

struct SignificanceParams {
    /// A few groups cannot show how alike the pictures of a group are, since a rare bad group may
    /// not be among them. So the estimate is pulled toward the worst case, in which a group's
    /// pictures all fail together, as strongly as if this many more groups had shown that. In
    /// simulations with 4 to 200 groups, 8 covers 92 to 100%, where 2 covers as little as 84%.
    worst_case_groups: f64,
    /// The exact test is used while the groups' differences add up to at most this. Beyond that it
    /// is slow, and the normal approximation is as good.
    max_exact_total: usize,
}

const PARAMS: SignificanceParams =
    SignificanceParams { worst_case_groups: 8.0, max_exact_total: 4000 };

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

/// The number of equally large groups that would be as informative as these (Kish, 1965). `groups`
/// has each picture's group.
pub fn effective_groups(groups: impl Iterator<Item = usize>) -> f64 {
    kish_size(&group_totals(groups.map(|group| (group, 0))))
}

/// How test results came about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TestDesign {
    /// The number of folds, if the results are pooled from a cross-validation.
    pub folds: Option<usize>,
}

impl TestDesign {
    /// Returns the 95% interval for the proportion of hits, given each trial's group and outcome.
    ///
    /// It is Wilson's interval for the number of independent trials that these are worth (Korn and
    /// Graubard, 1998). With no groups and no folds, that is their number.
    pub fn interval(self, hits: impl Iterator<Item = (usize, bool)>) -> [f64; 2] {
        let groups = group_totals(hits.map(|(group, is_hit)| (group, i64::from(is_hit))));
        let count: f64 = groups.iter().map(|group| group.size).sum();
        if count == 0.0 {
            return [0.0, 1.0];
        }

        let share = groups.iter().map(|group| group.sum as f64).sum::<f64>() / count;
        let inflation = design_effect(&groups, share, count) * self.fold_inflation();
        wilson_of(share, count / inflation)
    }

    /// Returns the two-sided p-value for the difference between two classifiers' accuracies. Each
    /// item is a picture's group, and whether each classifier got that picture right.
    ///
    /// If the two were equally good, each group would be as likely to favour either. The p-value is
    /// the share of all ways to swap the classifiers, group by group, that give as large a
    /// difference. With no groups and no folds, this is McNemar's exact test.
    pub fn p_value(self, pairs: impl Iterator<Item = (usize, [bool; 2])>) -> f64 {
        self.p_value_of(&differences(pairs))
    }

    /// Whether the first classifier is more accurate than the second by more than chance. There is
    /// no answer if there are too few groups to tell.
    pub fn is_better(self, pairs: impl Iterator<Item = (usize, [bool; 2])>) -> Option<bool> {
        let differences = differences(pairs);
        if differences.len() < FEWEST_GROUPS_TO_COMPARE {
            return None;
        }
        let is_ahead = differences.iter().sum::<i64>() > 0;
        Some(is_ahead && self.p_value_of(&differences) < SIGNIFICANCE_LEVEL)
    }

    fn p_value_of(self, differences: &[i64]) -> f64 {
        let observed = differences.iter().sum::<i64>().abs() as f64 / self.fold_inflation().sqrt();
        let sizes = differences.iter().map(|difference| difference.unsigned_abs() as usize);
        let sizes = Vec::from_iter(sizes.filter(|&size| size > 0));

        if sizes.iter().sum::<usize>() <= PARAMS.max_exact_total {
            return exact_tail(&sizes, observed);
        }
        let variance: f64 = sizes.iter().map(|&size| (size as f64).powi(2)).sum();
        libm::erfc(observed / (2.0 * variance).sqrt())
    }

    /// How much a cross-validation's variance exceeds that of as many independent trials. This is
    /// the correction of Nadeau and Bengio (2003).
    fn fold_inflation(self) -> f64 {
        match self.folds {
            Some(folds @ 2..) => 1.0 + folds as f64 / (folds - 1) as f64,
            _ => 1.0,
        }
    }
}

/// The sum and the number of one group's values.
#[derive(Default)]
struct GroupTotal {
    sum: i64,
    size: f64,
}

fn group_totals(values: impl Iterator<Item = (usize, i64)>) -> Vec<GroupTotal> {
    let mut totals = BTreeMap::<usize, GroupTotal>::new();
    for (group, value) in values {
        let total = totals.entry(group).or_default();
        total.sum += value;
        total.size += 1.0;
    }
    totals.into_values().collect()
}

fn kish_size(groups: &[GroupTotal]) -> f64 {
    let count: f64 = groups.iter().map(|group| group.size).sum();
    let squares: f64 = groups.iter().map(|group| group.size.powi(2)).sum();
    if squares > 0.0 { count * count / squares } else { 0.0 }
}

/// How many times larger the groups make the variance of a `share` of `count` trials.
fn design_effect(groups: &[GroupTotal], share: f64, count: f64) -> f64 {
    let worst_case = count / kish_size(groups);
    let independent_variance = count * share * (1.0 - share);
    if groups.len() < 2 || independent_variance == 0.0 {
        return worst_case;
    }

    let squares = groups.iter().map(|group| (group.sum as f64 - share * group.size).powi(2));
    let variance = squares.sum::<f64>() * groups.len() as f64 / (groups.len() - 1) as f64;
    let observed = (variance / independent_variance).clamp(1.0, worst_case.max(1.0));

    let degrees_of_freedom = kish_size(groups) - 1.0;
    let weight = degrees_of_freedom / (degrees_of_freedom + PARAMS.worst_case_groups);
    worst_case + weight * (observed - worst_case)
}

/// For each group, how many more of its pictures the first classifier gets right than the second.
fn differences(pairs: impl Iterator<Item = (usize, [bool; 2])>) -> Vec<i64> {
    let gaps = pairs.map(|(group, [first, second])| (group, i64::from(first) - i64::from(second)));
    group_totals(gaps).into_iter().map(|group| group.sum).collect()
}

/// The chance that the `sizes`, each with a random sign, add up to at least `observed` either way.
fn exact_tail(sizes: &[usize], observed: f64) -> f64 {
    let total: usize = sizes.iter().sum();

    // `chances[sum]` is the chance that the sizes with a positive sign so far add up to `sum`.
    let mut chances = vec![0.0; total + 1];
    chances[0] = 1.0;
    for &size in sizes {
        for sum in (0..=total).rev() {
            let with_it = if sum >= size { chances[sum - size] } else { 0.0 };
            chances[sum] = (chances[sum] + with_it) / 2.0;
        }
    }

    let is_as_large = |sum: usize| (2 * sum).abs_diff(total) as f64 >= observed;
    (0..=total).filter(|&sum| is_as_large(sum)).map(|sum| chances[sum]).sum::<f64>().min(1.0)
}

#[cfg(test)]
mod tests;
