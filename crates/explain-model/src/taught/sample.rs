//! Gathers the examples from which one concept is learnt.

use std::collections::HashMap;

use explain_numeric::{rng, select, stratified};
use ndarray::{Array2, Axis};

use super::params::PARAMS;
use super::teaching_set::TeachingSet;
use crate::anonymity::FEWEST_AVERAGED;
use crate::lesson::Lesson;

/// The examples of one concept: first some training pictures, and then the lesson's extra examples.
pub(super) struct Sample {
    /// A row for each example.
    pub embeddings: Array2<f32>,
    /// For each example, 1 if it has the concept and 0 if it does not.
    pub labels: Vec<usize>,
    /// Each example's group, which is held out as a whole.
    pub groups: Vec<usize>,
    /// The rows in the training set of the first examples.
    pub training_rows: Vec<usize>,
    /// The examples that are whole pictures. Only these calibrate and measure the concept, since it
    /// will be looked for in whole pictures.
    pub whole_pictures: Vec<usize>,
    /// Whether the pictures that the user did not judge serve as counterexamples.
    pub assumes_absence: bool,
}

impl Sample {
    pub(super) fn gather(lesson: &Lesson, training: &TeachingSet) -> Self {
        let answers: Vec<Option<bool>> =
            training.names.iter().map(|name| lesson.answers.get(name).copied()).collect();
        let assumes_absence =
            !lesson.is_column && count_counterexamples(lesson, &answers) < FEWEST_AVERAGED;

        let usable_rows: Vec<usize> =
            (0..answers.len()).filter(|&row| assumes_absence || answers[row].is_some()).collect();
        let usable_labels: Vec<usize> =
            usable_rows.iter().map(|&row| usize::from(answers[row] == Some(true))).collect();

        let mut rng = rng(training.seed, "taught");
        let drawn = stratified(&usable_labels, PARAMS.max_pictures, &mut rng);
        let training_rows = select(&usable_rows, &drawn);

        let mut sample = Self {
            embeddings: training.embeddings.select(Axis(0), &training_rows),
            labels: select(&usable_labels, &drawn),
            groups: select(training.groups, &training_rows),
            whole_pictures: (0..training_rows.len()).collect(),
            training_rows,
            assumes_absence,
        };
        sample.add_extra_examples(lesson, training);
        sample
    }

    /// Adds the pictures from outside the dataset, and the boxes in training pictures.
    fn add_extra_examples(&mut self, lesson: &Lesson, training: &TeachingSet) {
        let group_by_name: HashMap<&String, usize> =
            training.names.iter().zip(training.groups.iter().copied()).collect();

        for (index, example) in lesson.extra.iter().enumerate() {
            let group = match &example.of {
                Some(name) => match group_by_name.get(name) {
                    Some(&group) => group,
                    // A box in a picture that is not trained on would leak test data.
                    None => continue,
                },
                // An outside picture is a group of its own, with a number that no other can have.
                None => usize::MAX - index,
            };

            if example.of.is_none() {
                self.whole_pictures.push(self.labels.len());
            }
            self.embeddings.push_row(example.embedding.view()).expect("one encoder made both");
            self.labels.push(example.is_there.into());
            self.groups.push(group);
        }
    }

    /// Returns the examples on which the concept can be graded. If the user was asked about the
    /// hardest pictures, those are only the ones that were drawn at random.
    pub(super) fn fair_examples(&self, lesson: &Lesson, training: &TeachingSet) -> Vec<usize> {
        if !lesson.is_interactive {
            return self.whole_pictures.clone();
        }
        let drawn = training.drawn_rows(lesson).into_iter();
        drawn.filter_map(|row| self.training_rows.binary_search(&row).ok()).collect()
    }

    /// Returns the whole pictures that have the concept.
    pub(super) fn positives(&self) -> Vec<usize> {
        self.whole_pictures.iter().copied().filter(|&index| self.labels[index] == 1).collect()
    }

    /// Returns the whole pictures that lack the concept.
    pub(super) fn negatives(&self) -> Vec<usize> {
        self.whole_pictures.iter().copied().filter(|&index| self.labels[index] == 0).collect()
    }
}

/// Counts the whole pictures that the user said lack the concept. `answers` has what they said of
/// each training picture.
fn count_counterexamples(lesson: &Lesson, answers: &[Option<bool>]) -> usize {
    let inside = answers.iter().filter(|&&answer| answer == Some(false));
    let outside = lesson.extra.iter().filter(|example| example.of.is_none() && !example.is_there);

    inside.count() + outside.count()
}
