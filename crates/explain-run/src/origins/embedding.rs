//! Tests whether a trait can be read from the embeddings that the model learns from.

use explain_model::Prepared;
use explain_numeric::{
    Feature, OneVersusRest, Ridge, SIGNIFICANCE_LEVEL, Splitter, isometry, rng, select,
};
use itertools::Itertools;
use ndarray::Axis;

use super::finding::EmbeddingProbe;
use super::params::PARAMS;
use super::sample::Sample;

/// Fits a linear probe that tells the pictures inside a rule's region from the others.
///
/// Over all the pictures, a probe can succeed just by recognising the class. So it is fitted within
/// one class, if any has enough pictures on both sides.
pub(super) fn probe(
    prepared: &Prepared,
    head: usize,
    sample: &Sample,
    is_inside: &[bool],
) -> EmbeddingProbe {
    let split = |rows: Vec<usize>| -> [Vec<usize>; 2] {
        let sides: (Vec<_>, Vec<_>) = rows.into_iter().partition(|&row| !is_inside[row]);
        sides.into()
    };
    let smaller_side = |sides: &[Vec<usize>; 2]| sides[0].len().min(sides[1].len());

    let by_class = sample.training().into_group_map_by(|&row| sample.truth.class(row, head));
    let most_mixed = by_class.into_values().sorted().map(split).max_by_key(smaller_side);
    let within_class = most_mixed.filter(|sides| smaller_side(sides) >= PARAMS.min_exceptions);
    let is_within_class = within_class.is_some();

    let sides = within_class.unwrap_or_else(|| split(sample.training().collect()));
    let rows = sides.into_iter().flat_map(|it| it.into_iter().take(PARAMS.probed_pictures));
    let rows = rows.collect_vec();
    let labels = rows.iter().map(|&row| usize::from(is_inside[row])).collect_vec();
    let groups = select(&sample.groups, &rows);

    let embeddings =
        prepared.views().of_head(head).select(Axis(0), &select(&sample.split_rows, &rows));
    let embeddings = isometry(embeddings);
    let ridge = Ridge::fit(embeddings.view(), &labels, 2);
    let scores = ridge.held_out_scores((embeddings.view(), &labels, &groups));

    let members = labels.iter().positions(|&label| label == 1).collect_vec();
    let contest = OneVersusRest::new(&members, &(0..rows.len()).collect_vec(), &groups);
    let folds =
        Splitter { labels: &labels, groups: &groups }.deal(PARAMS.folds, &mut rng(0, "probe"));
    let found = contest.cross_validate(&Feature::of_scores(scores.column(1)), &folds);

    EmbeddingProbe {
        carries_the_trait: found.p_value < SIGNIFICANCE_LEVEL,
        balanced_accuracy: found.balanced_accuracy,
        is_within_class,
    }
}
