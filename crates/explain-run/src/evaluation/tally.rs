//! The few measures by which models are compared. They are added up fold by fold, so that the
//! trials of a long sweep need not all be kept.

use explain_model::{Task, Topic};
use explain_numeric::{Ranking, TestDesign, mean, share};

use super::trial::Trial;
use crate::dataset::Relevance;

/// What is remembered of some trials.
#[derive(Default)]
pub struct Tally {
    design: TestDesign,
    /// Each picture's group, and whether every head was right about it.
    hits: Vec<(usize, bool)>,
    /// For each of several labels, each picture's score and whether it has the label.
    scores_by_label: Vec<Vec<(f32, bool)>>,
    /// The number of concepts in each answer.
    code_lengths: Vec<usize>,
    /// For each word that was named, whether it is positive and listed for the true class. There
    /// are none without lists.
    relevant_words: Option<Vec<bool>>,
}

impl Tally {
    /// Starts a tally of trials that come about in this way.
    pub fn new(design: TestDesign) -> Self {
        Self { design, ..Self::default() }
    }

    /// Counts these trials too.
    pub fn add<'a>(
        &mut self,
        trials: impl IntoIterator<Item = &'a Trial>,
        relevance: Option<&Relevance>,
    ) {
        for trial in trials {
            self.add_picture(trial.group, trial.is_right());
            self.code_lengths.extend(trial.answers().map(|answer| answer.why.code_length()));

            if trial.model.task().is_multi_label() {
                let scores = trial.model.probabilities(&trial.why);
                self.add_scores(trial.model.task(), &scores, &trial.truth);
            }
            if let Some(relevance) = relevance {
                self.add_words(trial, relevance);
            }
        }
    }

    pub(super) fn add_picture(&mut self, group: usize, is_right: bool) {
        self.hits.push((group, is_right));
    }

    /// Adds one picture's score for each label of a multi-label task.
    pub(super) fn add_scores(&mut self, task: &Task, scores: &[f32], truth: &[Option<usize>]) {
        self.scores_by_label.resize(scores.len(), Vec::new());
        for (label, &score) in scores.iter().enumerate() {
            self.scores_by_label[label]
                .extend(truth[label].map(|it| (score, !task.is_absence(it))));
        }
    }

    fn add_words(&mut self, trial: &Trial, relevance: &Relevance) {
        if trial.model.topic() == Some(Topic::Signs) {
            return;
        }
        let relevant_words = self.relevant_words.get_or_insert_default();
        let word_count = trial.model.words().len();

        // No word is listed for the absence of a label.
        for answer in trial.answers().filter(|it| !trial.model.task().is_absence(it.label)) {
            for word in answer.why.concepts.iter().filter(|it| it.atom < word_count) {
                let is_listed = relevance.lists(answer.label, &word.text);
                relevant_words.push(is_listed && word.coefficient > 0.0);
            }
        }
    }

    /// The share of pictures about which every head was right.
    pub fn accuracy(&self) -> f64 {
        share(self.hits.iter().map(|&(_, is_right)| is_right))
    }

    /// The 95% confidence interval of the accuracy, which allows for groups and folds.
    pub fn accuracy_interval(&self) -> [f64; 2] {
        self.design.interval(self.hits.iter().copied())
    }

    /// The mean of the labels' average precisions, if there are several labels.
    pub fn mean_average_precision(&self) -> Option<f64> {
        let rankings = self.scores_by_label.iter().filter_map(|it| Ranking::of(it.iter().copied()));
        let precisions = Vec::from_iter(rankings.map(|ranking| ranking.average_precision));
        (!precisions.is_empty()).then(|| mean(precisions.into_iter()))
    }

    /// The mean number of concepts in an answer, if the answers had concepts.
    pub fn mean_concepts(&self) -> Option<f64> {
        let lengths = self.code_lengths.iter().map(|&length| length as f64);
        (!self.code_lengths.is_empty()).then(|| mean(lengths))
    }

    /// The share of the named words that are positive and listed for the picture's true class.
    pub fn concept_precision(&self) -> Option<f64> {
        self.relevant_words.as_ref().map(|words| share(words.iter().copied()))
    }

    /// Whether it is more accurate than `other` by more than chance. Both must have counted the
    /// same pictures, in the same order.
    pub(super) fn beats(&self, other: &Self) -> Option<bool> {
        let pairs = self.hits.iter().zip(&other.hits);
        self.design.is_better(pairs.map(|(&(group, ours), &(_, theirs))| (group, [ours, theirs])))
    }
}
