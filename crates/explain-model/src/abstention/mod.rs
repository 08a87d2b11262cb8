//! Decides which predictions to send to a person for review, so that a promise holds for the rest.
//!
//! There are two promises: that at most a given share of the unreviewed pictures is wrong, and that
//! a given share of one class is predicted or reviewed. Both are measured on training pictures that
//! were held out. The pictures of one group may all fail together, so a group is worth about one
//! picture.

use std::collections::HashMap;

use explain_numeric::{Z, wilson_of};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::explanation::Explanation;
use crate::format::{Fault, ModelFile};

pub(crate) struct AbstentionParams {
    /// This many training pictures are held out to measure the promises on, if there are as many.
    pub held_out_pictures: usize,
    /// A model stores at most this many candidate thresholds.
    max_thresholds: usize,
}

pub(crate) const ABSTENTION: AbstentionParams =
    AbstentionParams { held_out_pictures: 5000, max_thresholds: 500 };

/// What a model remembers of its held-out predictions.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Abstention {
    /// The candidate thresholds, from the highest down.
    steps: Vec<Step>,
    /// One for each class. A model from before recall could be promised has none.
    misses: Vec<Misses>,
    changed_count: usize,
    is_of_random_sample: bool,
}

/// The held-out pictures that were predicted with at least some confidence.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "(f32, f64, f64)", into = "(f32, f64, f64)")]
struct Step {
    threshold: f32,
    /// The number of independent pictures that they are worth.
    effective_size: f64,
    /// How many of those were wrong.
    effective_errors: f64,
}

impl From<(f32, f64, f64)> for Step {
    fn from((threshold, effective_size, effective_errors): (f32, f64, f64)) -> Self {
        Self { threshold, effective_size, effective_errors }
    }
}

impl From<Step> for (f32, f64, f64) {
    fn from(step: Step) -> Self {
        (step.threshold, step.effective_size, step.effective_errors)
    }
}

/// The held-out pictures of one class.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "(usize, f64, Vec<f32>)", into = "(usize, f64, Vec<f32>)")]
struct Misses {
    pictures: usize,
    /// The number of independent pictures that they are worth.
    effective_size: f64,
    /// The class's probability in each picture that was taken for another class, lowest first.
    probabilities: Vec<f32>,
}

impl From<(usize, f64, Vec<f32>)> for Misses {
    fn from((pictures, effective_size, probabilities): (usize, f64, Vec<f32>)) -> Self {
        Self { pictures, effective_size, probabilities }
    }
}

impl From<Misses> for (usize, f64, Vec<f32>) {
    fn from(misses: Misses) -> Self {
        (misses.pictures, misses.effective_size, misses.probabilities)
    }
}

/// Counts pictures that come in groups, as Kish's effective sample size.
#[derive(Default)]
struct EffectiveSize {
    group_sizes: HashMap<usize, f64>,
    pictures: f64,
    sum_of_squared_sizes: f64,
}

impl EffectiveSize {
    fn add(&mut self, group: usize) {
        let size = self.group_sizes.entry(group).or_default();
        self.sum_of_squared_sizes += 2.0 * *size + 1.0;
        *size += 1.0;
        self.pictures += 1.0;
    }

    fn value(&self) -> f64 {
        if self.pictures == 0.0 { 0.0 } else { self.pictures.powi(2) / self.sum_of_squared_sizes }
    }
}

/// How a model did on training pictures that were held out.
pub(crate) struct HeldOutResults {
    pub pictures: Vec<JudgedPicture>,
    /// For each class, its own pictures.
    pub members: Vec<Vec<Member>>,
    /// The number of training pictures that the user's fixes relabelled or left out.
    pub changed_count: usize,
}

/// A held-out picture, as all heads together judged it.
pub(crate) struct JudgedPicture {
    pub group: usize,
    /// The product of the probabilities of the heads' answers.
    pub confidence: f32,
    /// Whether every head was right.
    pub is_right: bool,
}

/// A held-out picture of one class.
#[derive(Clone)]
pub(crate) struct Member {
    pub group: usize,
    /// If it was not predicted as its class, the probability that it gave that class.
    pub missed_with: Option<f32>,
}

impl Abstention {
    pub(crate) fn fit(results: HeldOutResults) -> Self {
        Self {
            steps: steps(results.pictures),
            misses: results.members.iter().map(|members| Misses::of(members)).collect(),
            changed_count: results.changed_count,
            is_of_random_sample: false,
        }
    }

    /// Fits to the results on a random sample, which stands in for chosen training pictures.
    pub(crate) fn of_random_sample(results: HeldOutResults) -> Self {
        Self { is_of_random_sample: true, ..Self::fit(results) }
    }

    pub(crate) fn load(file: &ModelFile) -> Result<Self, Fault> {
        Ok(Self {
            steps: file.get("abstention")?,
            misses: file.get("misses")?,
            changed_count: file.get("changed_pictures")?,
            is_of_random_sample: file.get::<Option<bool>>("random_sample")?.unwrap_or(false),
        })
    }

    pub(crate) fn store(&self, file: &mut ModelFile) {
        file.set("abstention", &self.steps);
        file.set("misses", &self.misses);
        file.set("changed_pictures", self.changed_count);
        if self.is_of_random_sample {
            file.set("random_sample", true);
        }
    }

    /// Whether the training pictures were chosen, so that the test pictures were used in place of
    /// held-out ones.
    pub fn is_of_random_sample(&self) -> bool {
        self.is_of_random_sample
    }

    /// The number of training pictures that the user relabelled or left out. Those can count only
    /// against a promise.
    pub fn changed_pictures(&self) -> usize {
        self.changed_count
    }

    /// The number of independent pictures that all the held-out ones are worth.
    pub fn pictures(&self) -> usize {
        self.steps.last().map_or(0, |step| step.effective_size.round() as usize)
    }

    /// The same for one class. There is none if the model keeps no held-out predictions by class.
    pub fn pictures_of(&self, class: usize) -> Option<usize> {
        if !self.is_of_random_sample && self.misses.iter().all(|misses| misses.pictures == 0) {
            return None;
        }
        Some(self.misses.get(class)?.effective_size.round() as usize)
    }

    /// The lowest confidence at which at most `max_error` of the predictions are wrong, if the
    /// held-out pictures support any.
    ///
    /// This is fixed-sequence testing (Angelopoulos et al., 2021). It starts at a threshold that
    /// was chosen without looking at the errors, and goes down until a threshold fails. There are
    /// two starts, and each takes half of a risk of 5%.
    pub fn threshold(&self, max_error: f64) -> Option<f32> {
        let is_safe = |step: &&Step| {
            let error = (step.effective_errors / step.effective_size).clamp(0.0, 1.0);
            let [_, upper_bound] = wilson_of(error, step.effective_size);
            upper_bound <= max_error
        };
        let lowest_safe_from = |start: usize| {
            let large_enough =
                self.steps.iter().skip_while(|step| step.effective_size < start as f64);
            large_enough.take_while(is_safe).last().map(|step| step.threshold)
        };

        let fewest = Self::fewest_for(max_error);
        let starts = [fewest, fewest.max(self.pictures() / 2)];
        starts.into_iter().filter_map(lowest_safe_from).min_by(f32::total_cmp)
    }

    /// The probability of `class` from which a picture must be reviewed, so that the share `recall`
    /// of the class is predicted or reviewed, with a risk of 2.5%. There is none if too few
    /// pictures of the class were held out.
    pub fn recall_threshold(&self, class: usize, recall: f64) -> Option<f32> {
        let misses = self.misses.get(class)?;
        let is_affordable = |&lost: &usize| {
            let share = lost as f64 / misses.pictures as f64;
            let [_, upper_bound] = wilson_of(share, misses.effective_size);
            upper_bound <= 1.0 - recall
        };
        let lost = (0..=misses.probabilities.len()).take_while(is_affordable).last()?;

        // If every miss is affordable, only a picture that makes the class likelier than not is
        // still reviewed.
        Some(misses.probabilities.get(lost).copied().unwrap_or(0.5))
    }

    /// Whether a picture must be reviewed under this confidence threshold. The threshold was
    /// measured on familiar pictures, so an unfamiliar one is always reviewed.
    pub fn needs_review(threshold: Option<f32>, why: &Explanation) -> bool {
        let is_unsure = threshold.is_none_or(|threshold| why.confidence() < threshold);
        is_unsure || why.unfamiliar == Some(true)
    }

    /// The number of right predictions, with no wrong one, that it takes to support an error rate.
    pub fn fewest_for(max_error: f64) -> usize {
        (Z * Z * (1.0 - max_error) / max_error).ceil() as usize
    }
}

impl Misses {
    fn of(members: &[Member]) -> Self {
        let mut size = EffectiveSize::default();
        for member in members {
            size.add(member.group);
        }

        let missed = members.iter().filter_map(|member| member.missed_with);
        Self {
            pictures: members.len(),
            effective_size: size.value(),
            probabilities: missed.sorted_by(f32::total_cmp).collect(),
        }
    }
}

/// Makes a step for each distinct confidence, and thins them out evenly. The lowest always stays.
fn steps(mut pictures: Vec<JudgedPicture>) -> Vec<Step> {
    pictures.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));

    let mut steps = Vec::new();
    let mut kept = EffectiveSize::default();
    let mut errors = 0.0;
    for equally_sure in pictures.chunk_by(|a, b| a.confidence == b.confidence) {
        for picture in equally_sure {
            kept.add(picture.group);
            errors += f64::from(!picture.is_right);
        }
        steps.push(Step {
            threshold: equally_sure[0].confidence,
            effective_size: kept.value(),
            effective_errors: kept.value() * errors / kept.pictures,
        });
    }

    let stride = steps.len().div_ceil(ABSTENTION.max_thresholds).max(1);
    steps.into_iter().rev().step_by(stride).rev().collect()
}

#[cfg(test)]
mod tests;
