//! Which predictions to hold back for review, so that the rest are wrong, or a class is missed, at most so often.
//! The pictures of one group may all fail together, so they count as one.

use std::collections::HashMap;

use itertools::Itertools;

use super::Explanation;
use super::format::{Fault, ModelFile};
use explain_numeric::{Z, wilson_of};

/// The training pictures that are held out for this, if there are as many.
pub(super) const HELD_OUT: usize = 5000;
const THRESHOLDS: usize = 500;

/// A training picture, as a classifier that never saw its group judged it.
#[derive(Debug, PartialEq)]
pub struct HeldOut {
    pub group: usize,
    pub label: usize,
    pub is_right: bool,
    /// Probabilities.
    pub of_prediction: f32,
    pub of_label: f32,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Abstention {
    /// From the highest down: a threshold, the independent pictures that those which reach it are worth,
    /// and how many of those were wrong.
    steps: Vec<(f32, f64, f64)>,
    /// For each class: its pictures, what they are worth, and the class's probability in those that
    /// were missed, from the lowest up. Older models have none.
    misses: Vec<(usize, f64, Vec<f32>)>,
}

/// Kish's effective number of pictures, as they are added.
#[derive(Default)]
struct Worth {
    sizes: HashMap<usize, f64>,
    pictures: f64,
    squares: f64,
}

impl Worth {
    fn add(&mut self, group: usize) -> f64 {
        let size = self.sizes.entry(group).or_default();
        self.squares += 2.0 * *size + 1.0;
        (*size, self.pictures) = (*size + 1.0, self.pictures + 1.0);
        self.pictures.powi(2) / self.squares
    }
}

impl Abstention {
    pub(super) fn new(mut held_out: Vec<HeldOut>, classes: usize) -> Self {
        held_out.sort_by(|a, b| b.of_prediction.total_cmp(&a.of_prediction));
        let (mut steps, mut kept, mut errors) = (Vec::new(), Worth::default(), 0.0);
        for equals in held_out.chunk_by(|a, b| a.of_prediction == b.of_prediction) {
            let worth = equals.iter().fold(0.0, |_, picture| kept.add(picture.group));
            errors += equals.iter().filter(|picture| !picture.is_right).count() as f64;
            steps.push((equals[0].of_prediction, worth, worth * errors / kept.pictures));
        }
        let stride = steps.len().div_ceil(THRESHOLDS).max(1);
        let mut members = held_out.iter().into_group_map_by(|picture| picture.label);
        let of_class = |class: usize| {
            let (members, mut all) = (members.remove(&class).unwrap_or_default(), Worth::default());
            let missed =
                members.iter().filter(|picture| !picture.is_right).map(|picture| picture.of_label);
            (
                members.len(),
                members.iter().fold(0.0, |_, picture| all.add(picture.group)),
                missed.sorted_by(f32::total_cmp).collect(),
            )
        };
        Self {
            steps: steps.into_iter().rev().step_by(stride).rev().collect(),
            misses: (0..classes).map(of_class).collect(),
        }
    }

    pub(super) fn load(file: &ModelFile) -> Result<Self, Fault> {
        Ok(Self {
            steps: file.get("abstention")?,
            misses: file.get::<Option<_>>("misses")?.unwrap_or_default(),
        })
    }

    pub(super) fn store(&self, file: &mut ModelFile) {
        file.set("abstention", &self.steps);
        file.set("misses", &self.misses);
    }

    /// What all the held-out pictures are worth.
    pub fn pictures(&self) -> usize {
        self.steps.last().map_or(0, |(_, worth, _)| worth.round() as usize)
    }

    /// The same for one class, if the model knows.
    pub fn pictures_of(&self, class: usize) -> Option<usize> {
        self.misses
            .get(class)
            .filter(|_| !self.steps.is_empty())
            .map(|(_, worth, _)| worth.round() as usize)
    }

    /// The lowest threshold that fixed-sequence testing reaches (Angelopoulos et al., 2021): from a start that
    /// looks at no error, it goes down until one fails. Each of two starts has half of a risk of 5%.
    pub fn threshold(&self, max_error: f64) -> Option<f32> {
        let is_safe = |&&(_, worth, errors): &&(f32, f64, f64)| {
            wilson_of((errors / worth).clamp(0.0, 1.0), worth)[1] <= max_error
        };
        let from = |start: usize| {
            self.steps.iter().skip_while(|step| step.1 < start as f64).take_while(is_safe).last()
        };
        let fewest = Self::fewest_for(max_error);
        [fewest, fewest.max(self.pictures() / 2)]
            .into_iter()
            .filter_map(from)
            .map(|step| step.0)
            .min_by(f32::total_cmp)
    }

    /// The probability of `class` from which a picture must be reviewed, so that `recall` of its pictures are
    /// predicted or reviewed, with a risk of 2.5%. There is none if too few were held out.
    pub fn recall_threshold(&self, class: usize, recall: f64) -> Option<f32> {
        let (pictures, worth, missed) = self.misses.get(class)?;

        let is_safe =
            |&lost: &usize| wilson_of(lost as f64 / *pictures as f64, *worth)[1] <= 1.0 - recall;
        let lost = (0..=missed.len()).take_while(is_safe).last()?;
        // No picture that is taken for another class gives this one over a half.
        Some(missed.get(lost).copied().unwrap_or(0.5))
    }

    /// Whether a prediction is for review. The threshold says nothing of unfamiliar pictures, so they all are.
    pub fn needs_review(threshold: Option<f32>, why: &Explanation) -> bool {
        threshold.is_none_or(|threshold| why.probability < threshold)
            || why.unfamiliar == Some(true)
    }

    /// The right predictions in a row that it takes to support this rate.
    pub fn fewest_for(max_error: f64) -> usize {
        (Z * Z * (1.0 - max_error) / max_error).ceil() as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pictures of one class, surest first, each repeated in its group.
    fn held_out(count: usize, repeats: usize, is_right: impl Fn(usize) -> bool) -> Abstention {
        let picture = |rank: usize| {
            let (of_prediction, of_label) = (1.0 - rank as f32 / 1024.0, rank as f32 / 2048.0);
            HeldOut { group: rank, label: 0, is_right: is_right(rank), of_prediction, of_label }
        };
        Abstention::new((0..count * repeats).map(|at| picture(at / repeats)).collect(), 1)
    }

    #[test]
    fn threshold_stops_above_the_mistakes_and_needs_enough_groups() {
        assert_eq!(Abstention::fewest_for(0.02), 189);
        for repeats in [1, 5] {
            let right_above = |count: usize| held_out(count + 50, repeats, |rank| rank < count);
            assert_eq!(right_above(188).threshold(0.02), None);
            assert_eq!(right_above(189).threshold(0.02), Some(1.0 - 188.0 / 1024.0));
            // SciPy's upper ends are 0.0196 for 3 of 445, and 0.0228 for 4 of 446.
            assert_eq!(right_above(442).threshold(0.02), Some(1.0 - 444.0 / 1024.0));
        }
    }

    #[test]
    fn threshold_that_passes_only_after_both_sequences_have_failed_is_not_taken() {
        // All 400 would pass, with an upper end of 0.042.
        assert_eq!(held_out(400, 1, |rank| rank >= 9).threshold(0.05), None);
    }

    #[test]
    fn recall_threshold_lets_through_only_the_misses_that_the_promise_has_room_for() {
        // SciPy's upper ends are 0.098 for 4 of 100, and 0.112 for 5.
        let abstention = held_out(100, 3, |rank| rank >= 20);
        assert_eq!(abstention.recall_threshold(0, 0.9), Some(4.0 / 2048.0));
        assert_eq!(abstention.recall_threshold(0, 0.99), None);
    }
}
