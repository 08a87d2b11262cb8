//! Fits one taught concept: a ridge regression, whose scores are calibrated into probabilities.

use std::collections::HashMap;

use explain_numeric::{Ridge, best_of, mean, mean_row, scatter, whitener};
use ndarray::{Array1, Array2, ArrayView2};

use super::params::PARAMS;
use super::quality::ConceptQuality;
use super::sample::Sample;
use crate::anonymity::FEWEST_AVERAGED;
use crate::lesson::Lesson;
use crate::training_set::TrainingSet;

/// A concept whose evidence in a picture is `logistic(<embedding, direction> + offset)`.
pub(super) struct FittedConcept {
    pub direction: Array1<f32>,
    pub offset: f32,
    pub quality: ConceptQuality,
    /// The evidence in each training picture. For a picture that served as an example, it comes
    /// from a fit without that picture's group.
    pub evidence: Vec<f32>,
}

pub(super) fn logistic(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

impl FittedConcept {
    /// Learns a lesson. With too few examples of either kind, the concept is never seen.
    pub(super) fn fit(lesson: &Lesson, training: &TrainingSet) -> Self {
        let embeddings = &training.signals.embeddings;
        let sample = Sample::gather(lesson, training);
        if sample.positives().len().min(sample.negatives().len()) < FEWEST_AVERAGED {
            return Self {
                direction: Array1::zeros(embeddings.ncols()),
                offset: 0.0,
                quality: ConceptQuality::unmeasured(lesson, &sample),
                evidence: vec![0.0; training.names.len()],
            };
        }

        let centre = mean_row(sample.embeddings.view());
        let centred_examples = &sample.embeddings - &centre;
        let basis = spanning_basis(&centred_examples);
        let coordinates = centred_examples.dot(&basis.t());

        let ridge = Ridge::fit(coordinates.view(), &sample.labels, 2);
        let scores = held_out_scores(&ridge, coordinates.view(), &sample);
        let log_odds = LogOdds::fit(&scores, &sample);

        let direction = ridge.weights.row(1).dot(&basis) * log_odds.slope;
        let offset = log_odds.intercept - direction.dot(&centre);

        let held_out: Vec<f32> = scores.iter().map(|&score| log_odds.probability(score)).collect();
        let quality = ConceptQuality::measure(lesson, &sample, &scores, &held_out);

        // The classifier must not learn from evidence that is better than new pictures will get.
        let logits = embeddings.dot(&direction);
        let mut evidence: Vec<f32> = logits.iter().map(|logit| logistic(logit + offset)).collect();
        for (&row, &value) in sample.training_rows.iter().zip(&held_out) {
            evidence[row] = value;
        }

        Self { direction, offset, quality, evidence }
    }
}

impl Lesson {
    /// Learns this concept without training a model. Returns how well it is learnt, and the rows of
    /// the `count` unjudged training pictures that it is least sure of, which are best judged next.
    pub(crate) fn learn_alone(
        &self,
        training: &TrainingSet,
        count: usize,
    ) -> (ConceptQuality, Vec<usize>) {
        let concept = FittedConcept::fit(self, training);

        let mut unjudged = Vec::new();
        for (row, evidence) in concept.evidence.iter().enumerate() {
            if !self.answers.contains_key(&training.names[row]) {
                let certainty = (evidence - 0.5).abs();
                unjudged.push((-certainty, row));
            }
        }

        (concept.quality, best_of(unjudged, count))
    }
}

/// Returns nearly orthonormal rows that span the examples. Few examples span few dimensions, in
/// which the fit is far quicker. For many examples, it returns the identity.
fn spanning_basis(examples: &Array2<f32>) -> Array2<f32> {
    if examples.nrows() < examples.ncols() {
        let gram = scatter(examples.t().as_standard_layout().view());
        if let Some(whitening) = whitener(&gram, PARAMS.whitening_ridge) {
            return whitening.mapv(|value| value as f32).dot(examples);
        }
    }
    Array2::eye(examples.ncols())
}

/// A number of examples, and how many of them have the concept.
#[derive(Default)]
struct Tally {
    examples: usize,
    positives: usize,
}

/// Scores each example by the regression as it would be without the example's group.
fn held_out_scores(ridge: &Ridge, coordinates: ArrayView2<f32>, sample: &Sample) -> Vec<f32> {
    let total = Tally { examples: sample.labels.len(), positives: sample.labels.iter().sum() };

    let mut by_group: HashMap<usize, Tally> = HashMap::new();
    for (&group, &label) in sample.groups.iter().zip(&sample.labels) {
        let tally = by_group.entry(group).or_default();
        tally.examples += 1;
        tally.positives += label;
    }

    ridge.held_out((coordinates.view(), &sample.labels, &sample.groups), |index, class_scores| {
        // Leaving a group out shifts the mean label. That says nothing about the picture, so the
        // mean is subtracted.
        let group = &by_group[&sample.groups[index]];
        let other_positives = total.positives - group.positives;
        let other_examples = (total.examples - group.examples).max(1);

        class_scores[1] - other_positives as f32 / other_examples as f32
    })
}

/// The line that turns a score into the log odds that the concept is there.
struct LogOdds {
    slope: f32,
    intercept: f32,
}

impl LogOdds {
    /// Assumes that the scores with and without the concept are both normal, with one variance.
    fn fit(scores: &[f32], sample: &Sample) -> Self {
        let score = |index: usize| f64::from(scores[index]);
        let positives = sample.positives();
        let positive_mean = mean(positives.iter().copied().map(score));
        let negative_mean = mean(sample.negatives().into_iter().map(score));

        let squared_deviations = sample.whole_pictures.iter().map(|&index| {
            let own_mean = if sample.labels[index] == 1 { positive_mean } else { negative_mean };
            (score(index) - own_mean).powi(2)
        });
        let variance = mean(squared_deviations).max(PARAMS.min_variance);

        let mut prior = positives.len() as f64 / sample.whole_pictures.len() as f64;
        if sample.assumes_absence {
            prior = prior.max(PARAMS.min_assumed_share);
        }
        let prior_log_odds = (prior / (1.0 - prior)).ln();

        let slope = ((positive_mean - negative_mean) / variance).max(PARAMS.min_slope);
        let intercept = prior_log_odds - slope * (negative_mean + positive_mean) / 2.0;
        Self { slope: slope as f32, intercept: intercept as f32 }
    }

    fn probability(&self, score: f32) -> f32 {
        logistic(self.slope * score + self.intercept)
    }
}
