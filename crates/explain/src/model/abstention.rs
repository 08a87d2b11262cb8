//! Which predictions to hold back for review, so that the rest are wrong at most so often.

use serde::{Deserialize, Serialize};

use super::Explanation;
use crate::numeric::{Z, wilson};

/// The training pictures that are held out for this, if there are as many.
pub(super) const HELD_OUT: usize = 5000;

/// For each threshold worth choosing: the threshold, the held-out training pictures whose probability
/// reaches it, and how many of those were wrong.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Abstention(Vec<(f32, usize, usize)>);

impl Abstention {
    /// From each held-out picture's probability, and whether its prediction was right.
    pub(super) fn new(mut held_out: Vec<(f32, bool)>) -> Self {
        held_out.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut steps: Vec<(f32, usize, usize)> = Vec::new();
        for equals in held_out.chunk_by(|a, b| a.0 == b.0) {
            let (_, kept, errors) = steps.last().copied().unwrap_or_default();
            let wrong = equals.iter().filter(|(_, is_right)| !is_right).count();
            if wrong == 0 {
                steps.pop();
            }
            steps.push((equals[0].0, kept + equals.len(), errors + wrong));
        }
        Self(steps)
    }

    pub(crate) fn pictures(&self) -> usize {
        self.0.last().map_or(0, |(_, kept, _)| *kept)
    }

    /// The lowest threshold above which the error's whole 95% interval is within `max_error`.
    pub(crate) fn threshold(&self, max_error: f64) -> Option<f32> {
        let is_safe = |&&(_, kept, errors): &&(f32, usize, usize)| {
            wilson(errors.min(kept) as f64 / kept as f64, kept)[1] <= max_error
        };
        self.0.iter().rfind(is_safe).map(|(threshold, ..)| *threshold)
    }

    /// Whether a prediction is for review. The threshold says nothing of unfamiliar pictures, so they all are.
    pub(crate) fn needs_review(threshold: Option<f32>, why: &Explanation) -> bool {
        threshold.is_none_or(|threshold| why.probability < threshold)
            || why.unfamiliar == Some(true)
    }

    /// The right predictions in a row that it takes to support this rate.
    pub(crate) fn fewest_for(max_error: f64) -> usize {
        (Z * Z * (1.0 - max_error) / max_error).ceil() as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threshold_stops_above_the_mistakes_and_needs_enough_pictures() {
        let right_above = |count: usize| {
            Abstention::new(
                (0..count + 50).map(|rank| (1.0 - rank as f32 / 1024.0, rank < count)).collect(),
            )
        };
        assert_eq!(Abstention::fewest_for(0.02), 189);
        assert_eq!(right_above(188).threshold(0.02), None);
        assert_eq!(right_above(189).threshold(0.02), Some(1.0 - 188.0 / 1024.0));
        // SciPy's upper ends are 0.0199 for 4 of 511, and 0.0227 for 5 of 512.
        assert_eq!(right_above(507).threshold(0.02), Some(1.0 - 510.0 / 1024.0));
    }
}
