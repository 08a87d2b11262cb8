//! Fits a concept that is there or not: a ridge regression, whose scores are calibrated into
//! probabilities.

use explain_numeric::mean;
use ndarray::Array1;

use super::params::PARAMS;
use super::quality::{ConceptQuality, Graded};
use super::regression::Regression;
use super::sample::Sample;
use super::teaching_set::TeachingSet;
use crate::anonymity::FEWEST_AVERAGED;
use crate::lesson::Lesson;

/// A concept whose logit in a picture is `<embedding, direction> + offset`.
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
    /// A concept with too few `examples` of either kind, which is never seen.
    pub(super) fn unlearnt(lesson: &Lesson, examples: [usize; 2], set: &TeachingSet) -> Self {
        Self {
            direction: Array1::zeros(set.embeddings.ncols()),
            offset: 0.0,
            quality: ConceptQuality::unmeasured(lesson, examples),
            evidence: vec![0.0; set.names.len()],
        }
    }

    /// Learns a lesson of yes and no.
    pub(super) fn fit(lesson: &Lesson, set: &TeachingSet) -> Self {
        let sample = Sample::gather(lesson, set);
        let examples = [sample.positives().len(), sample.negatives().len()];
        if examples.iter().any(|&count| count < FEWEST_AVERAGED) {
            return Self::unlearnt(lesson, examples, set);
        }

        let regression =
            Regression::fit(sample.embeddings.view(), &sample.labels, &sample.groups, 2);
        let scores = regression.held_out.column(1).to_vec();
        let fair_examples = sample.fair_examples(lesson, set);
        let drawn = if lesson.is_interactive { &fair_examples[..] } else { &[] };
        let log_odds = LogOdds::fit(&scores, &sample, prevalence(&sample, drawn));

        let direction = &regression.directions.row(1) * log_odds.slope;
        let offset = log_odds.intercept - direction.dot(&regression.centre);

        let held_out: Vec<f32> = scores.iter().map(|&score| log_odds.probability(score)).collect();
        let grade = |index: usize| Graded {
            has_concept: sample.labels[index] == 1,
            group: sample.groups[index],
            score: scores[index],
            is_named: held_out[index] >= PARAMS.min_evidence,
        };
        let graded = Vec::from_iter(fair_examples.into_iter().map(grade));
        let quality = ConceptQuality::measure(lesson, examples, &graded);

        // The classifier must not learn from evidence that is better than new pictures will get.
        let logits = set.embeddings.dot(&direction);
        let mut evidence: Vec<f32> = logits.iter().map(|logit| logistic(logit + offset)).collect();
        for (&row, &value) in sample.training_rows.iter().zip(&held_out) {
            evidence[row] = value;
        }

        Self { direction, offset, quality, evidence }
    }
}

/// Estimates the share of all pictures that have the concept. Examples that a person picked make it
/// seem too common, so those that were `drawn` at random decide, if there are any.
fn prevalence(sample: &Sample, drawn: &[usize]) -> f64 {
    let share = if drawn.is_empty() {
        sample.positives().len() as f64 / sample.whole_pictures.len() as f64
    } else {
        // Laplace's rule keeps a small draw from giving a share of 0 or 1.
        let with_it: usize = drawn.iter().map(|&index| sample.labels[index]).sum();
        (with_it + 1) as f64 / (drawn.len() + 2) as f64
    };
    let is_rough = sample.assumes_absence || !drawn.is_empty();
    if is_rough { share.max(PARAMS.min_assumed_share) } else { share }
}

/// The line that turns a score into the log odds that the concept is there.
struct LogOdds {
    slope: f32,
    intercept: f32,
}

impl LogOdds {
    /// Assumes that the scores with and without the concept are both normal, with one variance.
    fn fit(scores: &[f32], sample: &Sample, prior: f64) -> Self {
        let score = |index: usize| f64::from(scores[index]);
        let positive_mean = mean(sample.positives().into_iter().map(score));
        let negative_mean = mean(sample.negatives().into_iter().map(score));

        let squared_deviations = sample.whole_pictures.iter().map(|&index| {
            let own_mean = if sample.labels[index] == 1 { positive_mean } else { negative_mean };
            (score(index) - own_mean).powi(2)
        });
        let variance = mean(squared_deviations).max(PARAMS.min_variance);

        let prior_log_odds = (prior / (1.0 - prior)).ln();

        let slope = ((positive_mean - negative_mean) / variance).max(PARAMS.min_slope);
        let intercept = prior_log_odds - slope * (negative_mean + positive_mean) / 2.0;
        Self { slope: slope as f32, intercept: intercept as f32 }
    }

    fn probability(&self, score: f32) -> f32 {
        logistic(self.slope * score + self.intercept)
    }
}
