//! Fits a sign whose values exclude each other.
//!
//! A ridge regression gives each value a score, and linear discriminant analysis turns the scores
//! into a softmax. It weighs all values equally, so that an unusual one is not always outvoted.

use explain_numeric::{Splitter, mean_row, rng, scatter, select, stratified, whitener};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::concept::FittedConcept;
use super::params::PARAMS;
use super::quality::{ConceptQuality, Graded};
use super::regression::Regression;
use super::sign::{only_value, sure_value, with_shares};
use super::teaching_set::TeachingSet;
use crate::anonymity::FEWEST_AVERAGED;
use crate::classifier::probabilities;
use crate::lesson::Lesson;

/// Learns the lessons of one sign, and returns a concept for each.
pub(super) fn fit_values(lessons: &[Lesson], set: &TeachingSet) -> Vec<FittedConcept> {
    let value_in = |name: &String| only_value(lessons.iter().map(|it| it.answers.get(name)));
    let true_values = set.names.iter().map(value_in).collect_vec();
    let judged_count = true_values.iter().flatten().count();

    let mut concepts = Vec::new();
    for (value, lesson) in lessons.iter().enumerate() {
        let count = true_values.iter().filter(|&&other| other == Some(value)).count();
        concepts.push(FittedConcept::unlearnt(lesson, [count, judged_count - count], set));
    }

    let learnable = learnable_values(&true_values, set.groups);
    if learnable.len() < 2 {
        return concepts;
    }

    let sample = ValueSample::gather(&true_values, &learnable, set);
    let softmax = sample.fit(&Vec::from_iter(0..sample.rows.len()), set);
    let (evidence, fair_rows) = cross_fitted_evidence(&sample, &softmax, &true_values, set);

    let counts = learnable.iter().map(|&value| concepts[value].quality.examples[0] as f32);
    let counts = Array1::from_iter(counts);
    let name_in = |own| sure_value(own, with_shares(own, &counts).view());
    let named = evidence.outer_iter().map(name_in).collect_vec();

    for (position, &value) in learnable.iter().enumerate() {
        let grade = |&row: &usize| Graded {
            has_concept: true_values[row] == Some(value),
            group: set.groups[row],
            score: evidence[[row, position]],
            is_named: named[row] == Some(position),
        };
        let graded = fair_rows.iter().map(grade).collect_vec();

        let examples = concepts[value].quality.examples;
        concepts[value] = FittedConcept {
            direction: softmax.directions.row(position).to_owned(),
            offset: softmax.offsets[position],
            quality: ConceptQuality::measure(&lessons[value], examples, &graded),
            evidence: evidence.column(position).to_vec(),
        };
    }
    concepts
}

/// The values that have enough pictures to hide each one, from enough groups to hold one out.
fn learnable_values(true_values: &[Option<usize>], groups: &[usize]) -> Vec<usize> {
    let judged =
        true_values.iter().zip(groups).filter_map(|(value, group)| Some(((*value)?, group)));
    let mut groups_by_value = judged.into_group_map();
    groups_by_value.retain(|_, it| it.len() >= FEWEST_AVERAGED && !it.iter().all_equal());
    groups_by_value.into_keys().sorted().collect()
}

/// Returns the evidence for each learnable value in each training picture, and the judged rows for
/// which it comes from a fit that did not see them.
///
/// The whole fit is repeated for each fold. The regression's own held-out scores would not do,
/// since the softmax learns from those, and would find in them a sign that is only noise.
fn cross_fitted_evidence(
    sample: &ValueSample,
    softmax: &Softmax,
    true_values: &[Option<usize>],
    set: &TeachingSet,
) -> (Array2<f32>, Vec<usize>) {
    let mut evidence = softmax.evidence(set.embeddings);
    let mut is_fair = true_values.iter().map(Option::is_some).collect_vec();
    for &row in &sample.rows {
        is_fair[row] = false;
    }

    let splitter = Splitter { labels: &sample.values, groups: &select(set.groups, &sample.rows) };
    for fold in splitter.folds(PARAMS.folds, usize::MAX, &mut rng(set.seed, "sign")) {
        let held_rows = select(&sample.rows, &fold.held);
        let held = set.embeddings.select(Axis(0), &held_rows);
        let held_out = sample.fit(&fold.rest, set).evidence(held.view());

        for (&row, own) in held_rows.iter().zip(held_out.outer_iter()) {
            evidence.row_mut(row).assign(&own);
            is_fair[row] = true;
        }
    }
    (evidence, is_fair.into_iter().positions(|is_fair| is_fair).collect())
}

/// The training pictures that a sign is learnt from.
struct ValueSample {
    rows: Vec<usize>,
    /// Each picture's value, as a position among the learnable ones.
    values: Vec<usize>,
    value_count: usize,
}

impl ValueSample {
    fn gather(true_values: &[Option<usize>], learnable: &[usize], set: &TeachingSet) -> Self {
        let mut rows = Vec::new();
        let mut values = Vec::new();
        for (row, value) in true_values.iter().enumerate() {
            if let Some(position) = learnable.iter().position(|&other| *value == Some(other)) {
                rows.push(row);
                values.push(position);
            }
        }

        // A large set is thinned, but never so far that a value's mean could show one picture.
        let mut drawn = stratified(&values, PARAMS.max_pictures, &mut rng(set.seed, "taught"));
        for value in 0..learnable.len() {
            drawn.extend(values.iter().positions(|&other| other == value).take(FEWEST_AVERAGED));
        }
        let drawn = drawn.into_iter().sorted().dedup().collect_vec();

        let value_count = learnable.len();
        Self { rows: select(&rows, &drawn), values: select(&values, &drawn), value_count }
    }

    /// Fits to the pictures at these positions in the sample, which must hold every value.
    fn fit(&self, positions: &[usize], set: &TeachingSet) -> Softmax {
        let rows = select(&self.rows, positions);
        let values = select(&self.values, positions);
        let embeddings = set.embeddings.select(Axis(0), &rows);

        let groups = select(set.groups, &rows);
        Softmax::of(
            &Regression::fit(embeddings.view(), &values, &groups, self.value_count),
            &values,
        )
    }
}

/// The evidence for the values is the softmax of `directions · embedding + offsets`.
struct Softmax {
    directions: Array2<f32>,
    offsets: Array1<f32>,
}

impl Softmax {
    /// Assumes that each value's held-out scores are normal, and that all have one covariance.
    fn of(regression: &Regression, values: &[usize]) -> Self {
        let scores = &regression.held_out;
        let value_count = scores.ncols();

        let mut means = Array2::zeros((value_count, value_count));
        for (value, mut mean) in means.outer_iter_mut().enumerate() {
            let members = values.iter().positions(|&other| other == value).collect_vec();
            mean.assign(&mean_row(scores.select(Axis(0), &members).view()));
        }

        let deviations = scores - &means.select(Axis(0), values);
        let covariance = scatter(deviations.view()) / values.len() as f64;
        let mean_variance = covariance.diag().sum() / value_count as f64;
        let ridge = (PARAMS.shrinkage * mean_variance).max(PARAMS.min_variance);
        let whitening = whitener(&covariance, ridge).unwrap_or_else(|| Array2::eye(value_count));

        let whitened_means = means.mapv(f64::from).dot(&whitening.t());
        let weights = whitened_means.dot(&whitening).mapv(|weight| weight as f32);
        let half_squares = whitened_means.pow2().sum_axis(Axis(1)).mapv(|sum| sum as f32 / 2.0);

        // Centring changes no softmax, and makes each direction that of a value against the others.
        let mut directions = weights.dot(&regression.directions);
        directions -= &mean_row(directions.view());
        Self { offsets: -half_squares - directions.dot(&regression.centre), directions }
    }

    fn evidence(&self, embeddings: ArrayView2<f32>) -> Array2<f32> {
        let mut rows = embeddings.dot(&self.directions.t()) + &self.offsets;
        for mut row in rows.outer_iter_mut() {
            row.assign(&probabilities(row.view()));
        }
        rows
    }
}
