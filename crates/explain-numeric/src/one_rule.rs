//! Tests whether a single feature tells one class from the rest, by the best simple rule on it.
//!
//! A rule names an interval of the feature, or a set of its values, as Holte's 1R classifier does.
//! It is chosen for its balanced accuracy, so a rare class counts as much as all the others.

use std::collections::BTreeSet;

use itertools::Itertools;
use ndarray::ArrayView1;

use crate::effective_groups;

/// What a feature's numbers mean, which decides the rules that are tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// They only name categories, and a rule may pick any set of them.
    Nominal,
    /// They are ordered, and the class may lie inside or outside any interval.
    Ordinal,
    /// They are a classifier's scores, so the class can only lie above a threshold.
    Score,
}

/// A value for each row, where some may be missing.
#[derive(Clone)]
pub struct Feature {
    values: Vec<Option<f64>>,
    scale: Scale,
    /// The rows that have a value, with that value, from the lowest to the highest.
    sorted: Vec<(usize, f64)>,
}

/// A guess of whether a row is in the class.
#[derive(Debug, Clone)]
pub struct OneRule {
    region: Region,
    /// Whether the class lies inside the region. Otherwise it lies outside.
    pub class_is_inside: bool,
}

/// Some of a feature's values. A missing value is in no region.
#[derive(Debug, Clone)]
enum Region {
    Between([f64; 2]),
    /// It holds the bits of each value.
    Among(BTreeSet<u64>),
}

/// One class and the rest.
pub struct OneVersusRest {
    /// Whether each row is in the class. A row with no answer is neither learnt from nor tested.
    is_member: Vec<Option<bool>>,
    /// How many independent rows the rest and the class are worth.
    effective_sizes: [f64; 2],
}

/// How well a feature tells a class from the rest, on rows that its rule was not chosen on.
#[derive(Debug, Clone, Copy)]
pub struct Separation {
    /// The mean of the recall of the class and that of the rest.
    pub balanced_accuracy: f64,
    /// A bound on the chance that an unrelated feature would do as well.
    pub p_value: f64,
}

/// The rows that share one value.
struct Tie {
    value: f64,
    /// How many of them are of the rest, and how many of the class.
    counts: [i64; 2],
}

impl Feature {
    /// Makes a feature from each row's value.
    pub fn new(values: Vec<Option<f64>>, scale: Scale) -> Self {
        let present = values.iter().enumerate().filter_map(|(row, value)| Some((row, (*value)?)));
        let sorted = present.sorted_by(|a, b| a.1.total_cmp(&b.1)).collect();
        Self { values, scale, sorted }
    }

    /// Makes a feature from a classifier's score for each row.
    pub fn of_scores(scores: ArrayView1<f32>) -> Self {
        Self::new(scores.iter().map(|&score| Some(score.into())).collect(), Scale::Score)
    }

    /// One row's value.
    pub fn value(&self, row: usize) -> Option<f64> {
        self.values[row]
    }

    /// Finds the best rule for the rows that have an answer in `is_member`.
    fn fit(&self, is_member: &[Option<bool>]) -> OneRule {
        let mut sizes = [0; 2];
        for &side in is_member.iter().flatten() {
            sizes[usize::from(side)] += 1;
        }

        let mut ties: Vec<Tie> = Vec::new();
        for &(row, value) in &self.sorted {
            let Some(side) = is_member[row] else { continue };
            if ties.last().is_none_or(|last| last.value != value) {
                ties.push(Tie { value, counts: [0; 2] });
            }
            let last = ties.len() - 1;
            ties[last].counts[usize::from(side)] += 1;
        }

        // A gain is proportional to what giving these rows to the class adds to the accuracy.
        let gains = ties.iter().map(|tie| tie.counts[1] * sizes[0] - tie.counts[0] * sizes[1]);
        let gains = gains.collect_vec();
        match self.scale {
            Scale::Nominal => best_set(&ties, &gains, sizes),
            Scale::Ordinal => best_interval(&ties, &gains),
            Scale::Score => best_threshold(&ties, &gains),
        }
    }
}

/// The region holds the values of the side that is less likely to show a value that is new.
fn best_set(ties: &[Tie], gains: &[i64], sizes: [i64; 2]) -> OneRule {
    // The share of a side's rows whose value is unique estimates that chance (Good and Turing).
    let unique_count = |counts| ties.iter().filter(|tie| tie.counts == counts).count() as i64;
    let class_is_inside = unique_count([0, 1]) * sizes[0] <= unique_count([1, 0]) * sizes[1];

    let sign = if class_is_inside { 1 } else { -1 };
    let inside = ties.iter().zip(gains).filter(|(_, gain)| sign * **gain > 0);
    let region = Region::Among(inside.map(|(tie, _)| tie.value.to_bits()).collect());
    OneRule { region, class_is_inside }
}

fn best_interval(ties: &[Tie], gains: &[i64]) -> OneRule {
    let (gain_inside, inside) = best_run(gains, 1);
    let (gain_outside, outside) = best_run(gains, -1);

    // If both do equally well, the run with fewer values makes the plainer rule.
    let class_is_inside = (gain_inside, outside.len()) >= (gain_outside, inside.len());
    let run = if class_is_inside { inside } else { outside };

    let region = match &ties[run.clone()] {
        [] => Region::Among(BTreeSet::new()),
        [only] => Region::Between([only.value; 2]),
        _ => Region::Between([gap_before(ties, run.start), gap_before(ties, run.end)]),
    };
    OneRule { region, class_is_inside }
}

/// Finds the run of gains whose sum, times `sign`, is largest. This is Kadane's algorithm.
fn best_run(gains: &[i64], sign: i64) -> (i64, std::ops::Range<usize>) {
    let mut best = (0, 0..0);
    let mut start = 0;
    let mut sum = 0;

    for (index, gain) in gains.iter().enumerate() {
        if sum <= 0 {
            start = index;
            sum = 0;
        }
        sum += sign * gain;
        if sum > best.0 {
            best = (sum, start..index + 1);
        }
    }
    best
}

fn best_threshold(ties: &[Tie], gains: &[i64]) -> OneRule {
    let mut best_start = ties.len();
    let mut best_sum = 0;
    let mut sum = 0;
    for (start, gain) in gains.iter().enumerate().rev() {
        sum += gain;
        if sum > best_sum {
            best_sum = sum;
            best_start = start;
        }
    }

    let region = Region::Between([gap_before(ties, best_start), f64::INFINITY]);
    OneRule { region, class_is_inside: true }
}

/// The middle of the gap below the tie at `index`. Beyond the ends, the gap is unbounded.
fn gap_before(ties: &[Tie], index: usize) -> f64 {
    match index {
        _ if index == ties.len() => f64::INFINITY,
        0 => f64::NEG_INFINITY,
        _ => ties[index - 1].value.midpoint(ties[index].value),
    }
}

impl OneRule {
    /// Whether a value is in the rule's interval or set.
    pub fn contains(&self, value: Option<f64>) -> bool {
        value.is_some_and(|value| match &self.region {
            Region::Between([low, high]) => (*low..=*high).contains(&value),
            Region::Among(values) => values.contains(&value.to_bits()),
        })
    }

    /// Whether the rule gives a row with this value to the class.
    pub fn picks(&self, value: Option<f64>) -> bool {
        self.contains(value) == self.class_is_inside
    }
}

impl OneVersusRest {
    /// Sets the rows `members` against the other `rows`. `groups` has a group for every row of a
    /// feature, and may go on beyond those that are compared.
    pub fn new(members: &[usize], rows: &[usize], groups: &[usize]) -> Self {
        let mut is_member = vec![None; groups.len()];
        for &row in rows {
            is_member[row] = Some(false);
        }
        for &row in members {
            is_member[row] = is_member[row].and(Some(true));
        }

        let effective_sizes = [false, true].map(|side| {
            let of_side = is_member.iter().positions(|&answer| answer == Some(side));
            effective_groups(of_side.map(|row| groups[row]))
        });
        Self { is_member, effective_sizes }
    }

    /// The p-value of a feature that makes no mistake. No feature can get a lower one.
    pub fn least_p_value(&self) -> f64 {
        self.p_value([0.0, 1.0])
    }

    /// The best rule for all the rows that are compared.
    pub fn fit(&self, feature: &Feature) -> OneRule {
        feature.fit(&self.is_member)
    }

    /// Cross-validates the best rule. Each of `folds` lists the rows that it holds out.
    pub fn cross_validate(&self, feature: &Feature, folds: &[Vec<usize>]) -> Separation {
        let mut tested = [0_u32; 2];
        let mut picked = [0_u32; 2];

        for held in folds {
            let mut rest = self.is_member.clone();
            for &row in held {
                rest[row] = None;
            }

            let rule = feature.fit(&rest);
            for &row in held {
                let Some(side) = self.is_member[row].map(usize::from) else { continue };
                tested[side] += 1;
                picked[side] += u32::from(rule.picks(feature.values[row]));
            }
        }

        if tested.contains(&0) {
            return Separation { balanced_accuracy: 0.5, p_value: 1.0 };
        }
        let rates = [0, 1].map(|side| f64::from(picked[side]) / f64::from(tested[side]));
        let balanced_accuracy = (1.0 - rates[0] + rates[1]) / 2.0;
        Separation { balanced_accuracy, p_value: self.p_value(rates) }
    }

    /// Bounds the chance that the rest and the class are picked at such different `rates`, by the
    /// likelihood ratio of one rate for both. Unlike a normal approximation, that is cautious for a
    /// class with few rows.
    fn p_value(&self, rates: [f64; 2]) -> f64 {
        let [rest, class] = self.effective_sizes;
        if rates[1] <= rates[0] || !(rest > 0.0 && class > 0.0) {
            return 1.0;
        }

        let pooled = (rest * rates[0] + class * rates[1]) / (rest + class);
        let term =
            |rate: f64, usual: f64| if rate > 0.0 { rate * (rate / usual).ln() } else { 0.0 };
        let divergence = |rate: f64| term(rate, pooled) + term(1.0 - rate, 1.0 - pooled);
        (-rest * divergence(rates[0]) - class * divergence(rates[1])).exp()
    }
}

#[cfg(test)]
mod tests;
