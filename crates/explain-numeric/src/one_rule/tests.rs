use rand::Rng;

use super::*;
use crate::{Splitter, rng};

fn separation(
    values: Vec<Option<f64>>,
    scale: Scale,
    labels: &[usize],
    groups: &[usize],
) -> Separation {
    let members = labels.iter().positions(|&label| label == 1).collect_vec();
    let folds = Splitter { labels, groups }.deal(5, &mut rng(0, "test"));
    let contrast = OneVersusRest::new(&members, &(0..labels.len()).collect_vec(), groups);
    contrast.cross_validate(&Feature::new(values, scale), &folds)
}

#[test]
fn interval_is_as_accurate_as_the_best_of_all_intervals() {
    for seed in 0..100 {
        let mut rng = rng(seed, "test");
        let mut draw = || rng.random_bool(0.9).then(|| f64::from(rng.random_range(0..8_u8)));
        let values = Vec::from_iter((0..30).map(|_| draw()));
        let accuracy = |picks: &dyn Fn(Option<f64>) -> bool| {
            let count = |rows: &[Option<f64>]| rows.iter().filter(|&&it| picks(it)).count() as f64;
            (count(&values[..10]) / 10.0 + 1.0 - count(&values[10..]) / 20.0) / 2.0
        };

        let mut best = 0.5_f64;
        for (low, high) in (0..8_u8).cartesian_product(0..8_u8) {
            let range = f64::from(low)..=f64::from(high);
            let inside = accuracy(&|value| value.is_some_and(|value| range.contains(&value)));
            best = best.max(inside).max(1.0 - inside);
        }

        let rows = (0..30).collect_vec();
        let feature = Feature::new(values.clone(), Scale::Ordinal);
        let rule = OneVersusRest::new(&rows[..10], &rows, &rows).fit(&feature);
        assert!((accuracy(&|value| rule.picks(value)) - best).abs() < 1e-12, "seed {seed}");
    }
}

#[test]
fn class_whose_values_never_repeat_is_told_from_one_that_has_a_single_value() {
    let labels = Vec::from_iter((0..60).map(|row| usize::from(row < 20)));
    let value = |row: i32| Some(f64::from(if row < 20 { 100 * row } else { 1024 }));

    for scale in [Scale::Nominal, Scale::Ordinal] {
        let found =
            separation((0..60).map(value).collect(), scale, &labels, &(0..60).collect_vec());
        assert_eq!(found.balanced_accuracy, 1.0);
        assert!(found.p_value < 1e-12);
    }
}

#[test]
fn score_that_is_lower_for_the_class_tells_nothing() {
    let labels = Vec::from_iter((0..60).map(|row| row % 2));
    let scores = labels.iter().map(|&label| Some(-(label as f64))).collect();

    assert_eq!(separation(scores, Scale::Score, &labels, &(0..60).collect_vec()).p_value, 1.0);
}

#[test]
fn unrelated_feature_is_rarely_significant_even_if_groups_share_value_and_class() {
    for (group_count, group_size) in [(12, 1), (200, 1), (16, 12)] {
        let groups = Vec::from_iter((0..group_count * group_size).map(|row| row / group_size));
        let labels = Vec::from_iter(groups.iter().map(|group| usize::from(group % 3 == 0)));

        let is_significant = |&seed: &u64| {
            let mut rng = rng(seed, "values");
            let of_group = Vec::from_iter((0..group_count).map(|_| rng.random::<f64>()));
            let values = groups.iter().map(|&group| Some(of_group[group])).collect();
            separation(values, Scale::Ordinal, &labels, &groups).p_value < 0.01
        };
        let count = (0..1000).filter(is_significant).count();
        assert!(count <= 10, "{count} of 1000 with {group_count} groups");
    }
}
