//! Learns the joint distribution from what was answered about the training pictures.

use std::sync::Arc;

use explain_numeric::{mean_row, parallel, select};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use super::clusters::clusters;
use super::fitted::{Inquiry, surveyed_rows};
use super::joint::{Joint, Respondent, Table, consecutive_ranges};
use super::likenesses::Likenesses;
use super::params::PARAMS;
use super::questions::{Questions, Topic};
use crate::anonymity::{FEWEST_AVERAGED, distinct_rows, rows_to_average};
use crate::taught::{SignTruth, Taught};
use crate::training_set::TrainingSet;

/// All the answers about some training pictures. Each array has a row per picture.
pub(crate) struct Survey {
    questions: Arc<Questions>,
    likenesses: Option<Likenesses>,
    /// The pictures' rows in the training set.
    pub rows: Vec<usize>,
    embeddings: Array2<f32>,
    /// The encoder's answer to each question, from a fit that did not see the picture.
    pub answers: Array2<u8>,
    /// If the questions are about signs, the probability that an expert gives each answer. That is
    /// 0 or 1 where the picture was judged, and the encoder's probability elsewhere.
    truths: Option<Array2<f32>>,
    seed: u64,
}

/// One cluster of a class.
struct Cluster {
    size: f32,
    /// The frequency of each of the encoder's answers, followed by those of the expert's.
    frequencies: Array1<f32>,
}

impl Survey {
    /// `evidence` is the cross-fitted evidence for the taught concepts in each training picture.
    pub fn new(
        inquiry: &Inquiry,
        taught: &Taught,
        evidence: &Array2<f32>,
        training: &TrainingSet,
    ) -> Self {
        let rows = surveyed_rows(training);
        let embeddings = training.signals.embeddings.select(Axis(0), &rows);
        let evidence = evidence.select(Axis(0), &rows);
        let questions = inquiry.questions.clone();

        let truths = (questions.topic == Topic::Signs).then(|| {
            let truth = SignTruth::new(taught.signs(), training.lessons);
            let values = rows.iter().map(|&row| truth.values(&training.names[row]));
            expert_answers(&questions, taught, &values.collect_vec(), evidence.view())
        });
        let answers = inquiry.answers_from(taught, embeddings.view(), evidence.view());
        let likenesses = inquiry.likenesses.clone();
        Self {
            questions,
            likenesses,
            rows,
            embeddings,
            answers,
            truths,
            seed: training.settings.seed,
        }
    }

    /// Learns from the pictures at these `positions` in the survey. `labels` has the class of each
    /// picture in the survey.
    pub fn joint(&self, positions: &[usize], labels: &[usize], class_count: usize) -> Joint {
        let members_by_class = positions.iter().copied().into_group_map_by(|&at| labels[at]);
        let by_class = parallel::map(0..class_count, |class| match members_by_class.get(&class) {
            Some(members) => self.clusters_of(members, positions, class_count),
            None => vec![self.cluster(positions, PARAMS.empty_class_size)],
        });

        let all = by_class.iter().flatten().collect_vec();
        let columns = self.questions.column_count();
        let floor = if self.likenesses.is_some() { PARAMS.word_floor } else { PARAMS.sign_floor };
        let table = |first_column: usize, by: Respondent| {
            let frequencies = Array2::from_shape_fn((all.len(), columns), |(row, column)| {
                all[row].frequencies[first_column + column].clamp(0.0, 1.0)
            });
            Table::new(frequencies, floor, &self.questions, by)
        };

        let expert = || table(columns, Respondent::Expert);
        Joint {
            questions: self.questions.clone(),
            clusters: consecutive_ranges(by_class.iter().map(Vec::len)),
            sizes: all.iter().map(|cluster| cluster.size).collect(),
            encoder: table(0, Respondent::Encoder),
            expert: self.truths.is_some().then(expert),
            floor,
            trust: 1.0,
        }
    }

    /// Splits a class's `members`, which are among the pictures at these `positions`.
    fn clusters_of(
        &self,
        members: &[usize],
        positions: &[usize],
        class_count: usize,
    ) -> Vec<Cluster> {
        // The pictures come in the order of their hashes, so the first are a fair sample.
        let sample = &members[..members.len().min(PARAMS.max_class_pictures)];
        let weight = members.len() as f32 / sample.len() as f32;

        let pictures_per_cluster = match self.questions.topic {
            Topic::Signs => PARAMS.pictures_per_sign_cluster,
            Topic::Words => PARAMS.pictures_per_word_cluster,
        };
        let affordable = PARAMS.max_table_cells / (class_count * self.questions.column_count());
        let count = (sample.len() / pictures_per_cluster).min(PARAMS.max_clusters).min(affordable);

        let indicators = self.indicators(sample);
        let describe = |rows: Vec<usize>| {
            let size = weight * rows.len() as f32;
            let members = select(sample, &rows);
            if distinct_rows(self.embeddings.view(), members.iter().copied()).len()
                < FEWEST_AVERAGED
            {
                return self.cluster(&self.with_neighbours(&members, positions), size);
            }
            Cluster { size, frequencies: mean_row(indicators.select(Axis(0), &rows).view()) }
        };
        clusters(indicators.view(), count, self.seed).into_iter().map(describe).collect()
    }

    /// A model is handed to others, so even a tiny class's frequencies must be of several pictures.
    /// The others come only from these `positions`, so that no held-out picture is among them.
    fn with_neighbours(&self, members: &[usize], positions: &[usize]) -> Vec<usize> {
        let allowed = self.embeddings.select(Axis(0), positions);
        let members = positions.iter().positions(|position| members.contains(position));
        select(positions, &rows_to_average(allowed.view(), &members.collect_vec()))
    }

    fn cluster(&self, members: &[usize], size: f32) -> Cluster {
        let members = &members[..members.len().min(PARAMS.max_class_pictures)];
        Cluster { size, frequencies: mean_row(self.indicators(members).view()) }
    }

    /// For each of these pictures, how far it counts for each of the encoder's answers. The columns
    /// of the expert's answers follow, if there are any.
    fn indicators(&self, positions: &[usize]) -> Array2<f32> {
        if let Some(likenesses) = &self.likenesses {
            return likenesses.chances(self.embeddings.select(Axis(0), positions).view());
        }

        let mut rows = Array2::zeros((positions.len(), self.questions.column_count()));
        for (mut row, &position) in rows.outer_iter_mut().zip(positions) {
            for (question, &answer) in self.questions.list.iter().zip(self.answers.row(position)) {
                row[question.columns.start + usize::from(answer)] = 1.0;
            }
        }

        let Some(truths) = &self.truths else { return rows };
        let both = concatenate![Axis(1), rows, truths.select(Axis(0), positions)];
        both.as_standard_layout().into_owned()
    }
}

/// For each picture, the probability that an expert gives each answer. `values` has what is known
/// of each sign in each picture.
fn expert_answers(
    questions: &Questions,
    taught: &Taught,
    values: &[Vec<Option<usize>>],
    evidence: ArrayView2<f32>,
) -> Array2<f32> {
    let mut answers = Array2::zeros((values.len(), questions.column_count()));
    for (row, of_picture) in values.iter().enumerate() {
        for ((question, sign), value) in questions.list.iter().zip(taught.signs()).zip(of_picture) {
            let first = question.columns.start;
            let mut own = answers.slice_mut(s![row, first..first + sign.values.len()]);
            match value {
                Some(value) => own[*value] = 1.0,
                None => own.assign(&sign.probabilities(evidence.row(row))),
            }
        }
    }
    answers
}
