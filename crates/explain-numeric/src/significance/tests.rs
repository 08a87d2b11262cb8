use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::{mean, rng};

const PLAIN: TestDesign = TestDesign { folds: None };

/// Draws groups of which 70% are easy and the rest hard, so that the true share of hits is 0.695.
fn clustered_hits(group_count: usize, rng: &mut ChaCha8Rng) -> Vec<(usize, bool)> {
    let mut hits = Vec::new();
    for group in 0..group_count {
        let chance = if rng.random_bool(0.7) { 0.95 } else { 0.1 };
        hits.extend((0..rng.random_range(2..16)).map(|_| (group, rng.random_bool(chance))));
    }
    hits
}

/// Independent pictures, of which only the first classifier gets `first` right, and only the second
/// gets `second` right.
fn disagreements(first: usize, second: usize) -> impl Iterator<Item = (usize, [bool; 2])> {
    (0..first + second).map(move |picture| (picture, [picture < first, picture >= first]))
}

#[test]
fn interval_covers_the_share_on_new_groups_where_one_that_counts_pictures_does_not() {
    let covers = |[low, high]: [f64; 2]| usize::from((low..high).contains(&0.695));
    let mut rng = rng(0, "test");

    for group_count in [4, 20, 100] {
        let mut covered_by_groups = 0;
        let mut covered_by_pictures = 0;
        for _ in 0..1000 {
            let hits = clustered_hits(group_count, &mut rng);
            let share = mean(hits.iter().map(|&(_, hit)| hit.into()));
            covered_by_groups += covers(PLAIN.interval(hits.iter().copied()));
            covered_by_pictures += covers(wilson(share, hits.len()));
        }
        assert!(covered_by_groups >= 930, "{covered_by_groups} with {group_count} groups");
        assert!(covered_by_pictures < 750, "{covered_by_pictures} with {group_count} groups");
    }
}

#[test]
fn interval_of_independent_pictures_is_wilsons_and_folds_widen_it() {
    let hits = || (0..100).map(|picture| (picture, picture < 80));

    assert_eq!(PLAIN.interval(hits()), wilson(0.8, 100));
    assert_eq!(TestDesign { folds: Some(5) }.interval(hits()), wilson_of(0.8, 100.0 / 2.25));
}

#[test]
fn p_value_of_independent_pictures_equals_scipys_binomial_test() {
    // These are from scipy.stats.binomtest(first, first + second).pvalue.
    let cases = [(0, 0, 1.0), (5, 0, 0.0625), (9, 2, 0.065_429_687_5), (60, 40, 0.056_887_933_6)];
    for (first, second, expected) in cases {
        assert!((PLAIN.p_value(disagreements(first, second)) - expected).abs() < 1e-9);
    }

    // With this many, the normal approximation is used. SciPy gives 0.0466.
    assert!((PLAIN.p_value(disagreements(5100, 4900)) - 0.0466).abs() < 2e-3);
}

#[test]
fn equal_classifiers_rarely_differ_significantly_however_their_errors_are_grouped() {
    let mut rng = rng(0, "test");
    let mut false_by_groups = 0;
    let mut false_by_pictures = 0;

    for _ in 0..400 {
        let mut pairs = Vec::new();
        for group in 0..30 {
            let rights = [rng.random_bool(0.8), rng.random_bool(0.8)];
            pairs.extend((0..rng.random_range(2..12)).map(|_| (group, rights)));
        }
        let ungrouped = pairs.iter().enumerate().map(|(picture, &(_, rights))| (picture, rights));

        false_by_pictures += usize::from(PLAIN.p_value(ungrouped) < SIGNIFICANCE_LEVEL);
        false_by_groups += usize::from(PLAIN.p_value(pairs.into_iter()) < SIGNIFICANCE_LEVEL);
    }
    assert!(false_by_groups <= 20, "{false_by_groups}");
    assert!(false_by_pictures > 120, "{false_by_pictures}");
}

#[test]
fn five_groups_are_too_few_to_compare_and_six_are_enough() {
    let wins_everywhere = |groups: usize| (0..600).map(move |row| (row % groups, [true, false]));

    assert_eq!(PLAIN.is_better(wins_everywhere(5)), None);
    assert_eq!(PLAIN.is_better(wins_everywhere(6)), Some(true));
}
