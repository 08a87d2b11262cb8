//! Measures whether a model leans on a cue, by its accuracy where the cue is misleading.

use explain_base::numbers::percent;
use explain_numeric::{share, wilson};
use serde::{Deserialize, Serialize};

/// A model's accuracy on the test pictures that go against a cue, and on the others.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reliance {
    /// The number of test pictures in which the cue points to the wrong class.
    pub test_images_against: usize,
    /// The model's accuracy on those pictures.
    pub accuracy_against: Option<f64>,
    /// Its accuracy on the other test pictures.
    pub accuracy_with: Option<f64>,
    /// Whether the first accuracy is lower than the second by more than chance.
    pub leans: Option<bool>,
    /// The most by which it may really be lower: the end of a 95% confidence interval.
    pub largest_gap: Option<f64>,
}

impl Reliance {
    /// Each outcome says whether a test picture goes against the cue, and whether the model was
    /// right on it.
    pub(crate) fn of(outcomes: impl Iterator<Item = (bool, bool)>) -> Self {
        let (against, with): (Vec<_>, Vec<_>) = outcomes.partition(|&(is_against, _)| is_against);
        let accuracy = |outcomes: &[(bool, bool)]| {
            (!outcomes.is_empty()).then(|| share(outcomes.iter().map(|&(_, is_right)| is_right)))
        };

        // This is Newcombe's confidence interval for the difference of two shares.
        let gap_interval = |(of_against, of_with): (f64, f64)| {
            let [against_low, against_high] = wilson(of_against, against.len());
            let [with_low, with_high] = wilson(of_with, with.len());
            let gap = of_with - of_against;
            [
                gap - (against_high - of_against).hypot(of_with - with_low),
                gap + (of_against - against_low).hypot(with_high - of_with),
            ]
        };
        let interval = accuracy(&against).zip(accuracy(&with)).map(gap_interval);

        Self {
            test_images_against: against.len(),
            accuracy_against: accuracy(&against),
            accuracy_with: accuracy(&with),
            leans: interval.map(|[low, _]| low > 0.0),
            largest_gap: interval.map(|[_, high]| high),
        }
    }

    /// Gives both accuracies in a sentence, if there are both. `against` describes the first kind
    /// of picture, and `cue` names the cue.
    pub(crate) fn in_words(&self, against: &str, cue: &str) -> Option<String> {
        let conclusion = if self.leans? {
            format!("So it relies on {cue}, or on something that goes with that.")
        } else {
            format!("That neither shows that it relies on {cue}, nor rules it out.")
        };
        Some(format!(
            "The model is right on {} of the {} test pictures that {against}, and on {} of the \
             others. {conclusion}",
            percent(self.accuracy_against?),
            self.test_images_against,
            percent(self.accuracy_with?)
        ))
    }
}
