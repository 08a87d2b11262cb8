//! Measures how well a taught concept is recognised.

use explain_numeric::{Ranking, share};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::params::PARAMS;
use super::sample::Sample;
use crate::lesson::Lesson;

/// How well a taught concept is recognised. Each picture is judged by a fit without its group.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ConceptQuality {
    /// The concept's name.
    pub text: String,
    /// The number of pictures that have the concept, and the number that lack it.
    pub examples: [usize; 2],
    /// How often a picture with the concept outranks one without it. It is `None` if there are too
    /// few of either kind.
    pub auroc: Option<f64>,
    /// Of the pictures in which the concept is named, the share that have it.
    pub precision: Option<f64>,
    /// Of the pictures that have the concept, the share in which it is named.
    pub recall: Option<f64>,
    /// Whether the concept is recognised clearly better than by chance. If not, it is never named.
    pub used: bool,
}

impl ConceptQuality {
    /// Describes a concept that has not been fitted, and so is not used.
    pub(super) fn unmeasured(lesson: &Lesson, sample: &Sample) -> Self {
        let examples = [sample.positives().len(), sample.negatives().len()];
        Self { text: lesson.text.clone(), examples, ..Self::default() }
    }

    /// Measures a concept from each example's held-out score, and the evidence that it stands for.
    pub(super) fn measure(
        lesson: &Lesson,
        sample: &Sample,
        scores: &[f32],
        evidence: &[f32],
    ) -> Self {
        let pictures = &sample.whole_pictures;
        let has_concept = |index: usize| sample.labels[index] == 1;
        let is_named = |index: usize| evidence[index] >= PARAMS.min_evidence;

        let ranking = Ranking::of(pictures.iter().map(|&at| (scores[at], has_concept(at))));
        let auroc = ranking.map(|ranking| ranking.auroc);

        let named: Vec<usize> = pictures.iter().copied().filter(|&at| is_named(at)).collect();
        let precision = (!named.is_empty()).then(|| share(named.into_iter().map(has_concept)));
        let recall = share(sample.positives().into_iter().map(is_named));

        Self {
            auroc,
            precision,
            recall: Some(recall),
            used: auroc.is_some_and(|auroc| auroc > min_auroc(lesson, sample)),
            ..Self::unmeasured(lesson, sample)
        }
    }
}

/// Returns the AUROC above which a concept is clearly better than chance.
fn min_auroc(lesson: &Lesson, sample: &Sample) -> f64 {
    // The pictures of one group are not independent, so they count as one.
    let count_groups = |examples: Vec<usize>| {
        examples.into_iter().unique_by(|&index| sample.groups[index]).count() as f64
    };
    let positives = count_groups(sample.positives());
    let negatives = count_groups(sample.negatives());

    // This is the standard error of a random ranking's AUROC, as in the Mann-Whitney test.
    let standard_error = ((positives + negatives + 1.0) / (12.0 * positives * negatives)).sqrt();
    let standard_errors = if lesson.is_column {
        PARAMS.column_standard_errors
    } else {
        PARAMS.example_standard_errors
    };

    0.5 + standard_errors * standard_error
}
