//! Measures how well a taught concept is recognised.

use explain_numeric::{Ranking, share};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::params::PARAMS;
use crate::lesson::Lesson;

/// How well a taught concept is recognised. Each picture is judged by a fit without its group.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ConceptQuality {
    /// The concept's name.
    pub text: String,
    /// If the concept is one of several values that exclude each other, the name of their sign.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sign: Option<String>,
    /// The number of pictures that have the concept, and the number that lack it.
    pub examples: [usize; 2],
    /// For a concept that was taught interactively, the same counts among the pictures that were
    /// drawn at random. Only those grade it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub random_examples: Option<[usize; 2]>,
    /// How often a picture with the concept outranks one without it. It is `None` if there are too
    /// few of either kind to grade the concept.
    pub auroc: Option<f64>,
    /// Of the pictures in which the concept is named, the share that have it.
    pub precision: Option<f64>,
    /// Of the pictures that have the concept, the share in which it is named.
    pub recall: Option<f64>,
    /// Whether the concept may be named. It must be recognised clearly better than by chance, or be
    /// taught interactively and not graded yet.
    pub used: bool,
}

/// What a fit without its group made of one picture.
pub(super) struct Graded {
    pub has_concept: bool,
    pub group: usize,
    pub score: f32,
    pub is_named: bool,
}

impl ConceptQuality {
    /// Describes a concept that has not been fitted, and so is not used.
    pub(super) fn unmeasured(lesson: &Lesson, examples: [usize; 2]) -> Self {
        Self { text: lesson.text.clone(), sign: lesson.sign.clone(), examples, ..Self::default() }
    }

    /// Measures a concept that was learnt from this many `examples` with it and without it.
    pub(super) fn measure(lesson: &Lesson, examples: [usize; 2], graded: &[Graded]) -> Self {
        let mut quality = Self::unmeasured(lesson, examples);
        let positives = || graded.iter().filter(|picture| picture.has_concept);

        if lesson.is_interactive {
            let counts = [positives().count(), graded.len() - positives().count()];
            quality.random_examples = Some(counts);
            if counts.iter().any(|&count| count < PARAMS.min_random_examples) {
                return Self { used: true, ..quality };
            }
        }

        let scored = graded.iter().map(|picture| (picture.score, picture.has_concept));
        let Some(ranking) = Ranking::of(scored) else { return quality };

        let named = graded.iter().filter(|picture| picture.is_named).collect_vec();
        Self {
            auroc: Some(ranking.auroc),
            precision: (!named.is_empty()).then(|| share(named.iter().map(|it| it.has_concept))),
            recall: Some(share(positives().map(|picture| picture.is_named))),
            used: ranking.auroc > min_auroc(lesson, graded),
            ..quality
        }
    }
}

/// Returns the AUROC above which a concept is clearly better than chance.
fn min_auroc(lesson: &Lesson, graded: &[Graded]) -> f64 {
    // The pictures of one group are not independent, so they count as one.
    let count_groups = |has_concept: bool| {
        let pictures = graded.iter().filter(|picture| picture.has_concept == has_concept);
        pictures.unique_by(|picture| picture.group).count() as f64
    };
    let positives = count_groups(true);
    let negatives = count_groups(false);

    // This is the standard error of a random ranking's AUROC, as in the Mann-Whitney test.
    let standard_error = ((positives + negatives + 1.0) / (12.0 * positives * negatives)).sqrt();
    let standard_errors = if lesson.is_column {
        PARAMS.column_standard_errors
    } else {
        PARAMS.example_standard_errors
    };

    0.5 + standard_errors * standard_error
}
