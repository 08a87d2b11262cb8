//! The training pictures, as far as teaching a concept needs them.

use ndarray::ArrayView2;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::params::PARAMS;
use crate::examples::Examples;
use crate::lesson::Lesson;
use crate::training_set::TrainingSet;
use crate::truth::Truth;

/// Preprocessed training pictures. Each list has a row per picture.
#[derive(Clone, Copy)]
pub(crate) struct TeachingSet<'a> {
    pub embeddings: ArrayView2<'a, f32>,
    pub names: &'a [String],
    /// A hash of each picture's file.
    pub contents: &'a [u64],
    pub truth: &'a Truth,
    pub groups: &'a [usize],
    pub seed: u64,
}

impl<'a> TeachingSet<'a> {
    pub fn of_training(training: &TrainingSet<'a>) -> Self {
        Self {
            embeddings: training.signals.embeddings.view(),
            names: training.names,
            contents: training.contents,
            truth: training.truth,
            groups: training.groups,
            seed: training.settings.seed,
        }
    }

    pub fn of_examples(examples: &'a Examples, seed: u64) -> Self {
        Self {
            embeddings: examples.signals.embeddings.view(),
            names: &examples.names,
            contents: &examples.contents,
            truth: &examples.truth,
            groups: &examples.groups,
            seed,
        }
    }

    /// The rows in the order in which pictures are drawn at random for a user to judge.
    ///
    /// The order depends only on the files. So any later fit can tell from a lesson's answers which
    /// of them were drawn, even if it trains on only some of the pictures.
    pub(super) fn random_order(&self) -> Vec<usize> {
        let mut rows = Vec::from_iter(0..self.contents.len());
        rows.sort_by_cached_key(|&row| xxh3_64_with_seed(&self.contents[row].to_le_bytes(), 0));
        rows
    }

    /// The rows that a lesson answers for because they were drawn at random, in ascending order.
    pub(super) fn drawn_rows(&self, lesson: &Lesson) -> Vec<usize> {
        let mut drawn = Vec::new();
        let mut skipped_in_a_row = 0;

        for row in self.random_order() {
            if lesson.answers.contains_key(&self.names[row]) {
                drawn.push(row);
                skipped_in_a_row = 0;
            } else if skipped_in_a_row == PARAMS.max_skipped_in_a_row {
                break;
            } else {
                skipped_in_a_row += 1;
            }
        }
        drawn.sort_unstable();
        drawn
    }
}
