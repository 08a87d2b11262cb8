//! Learns from the answers so far, and decides which pictures are worth a label.
//!
//! It asks first for a typical picture of each cluster that has no label yet. It then asks for the
//! pictures whose two best classes are closest.

use explain_base::{Progress, Result};
use explain_model::{Clusters, Guess, Guesser};
use explain_numeric::{mean_row, select, top};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::advice::{Accuracy, Advice};
use super::answers::{Answers, SplitName};
use super::collection::{Collection, Embedded};
use crate::dataset::{Dealt, LOT_COUNT, likeliest_lot, prompt_for, spoken_names};

struct AdviserParams {
    /// The pictures are divided into this many clusters for each class.
    clusters_per_class: usize,
    /// While pictures are still being embedded, they are surveyed again whenever their number has
    /// grown by this factor.
    growth_between_surveys: f64,
    /// A learning curve has at most this many steps.
    curve_steps: usize,
}

const PARAMS: AdviserParams =
    AdviserParams { clusters_per_class: 3, growth_between_surveys: 1.5, curve_steps: 12 };

/// Turns answers into [`Advice`]. It keeps the slow parts of that from one call to the next.
pub struct Adviser<'a> {
    collection: &'a Collection,
    shuffled: Vec<usize>,
    classes: Vec<String>,
    /// An embedding for each of those classes.
    names: Array2<f32>,
    survey: Survey,
}

/// What is known of the embedded pictures without any label.
#[derive(Default)]
struct Survey {
    row_count: usize,
    cluster_count: usize,
    test_lot: usize,
    centre: Array1<f32>,
    clusters: Clusters,
}

/// The embedded pictures of one split that have a label, in the order of the table.
struct Labelled {
    rows: Vec<usize>,
    classes: Vec<usize>,
}

impl Labelled {
    fn of(split: SplitName, answers: &Answers, embedded: &Embedded) -> Self {
        let of_split = answers.all.iter().filter(|answer| answer.split == split);
        let known = of_split.filter_map(|it| embedded.row_of[it.picture].zip(it.class));
        let (rows, classes) = known.unzip();
        Self { rows, classes }
    }
}

impl<'a> Adviser<'a> {
    /// Makes an adviser for the pictures of a collection.
    pub fn new(collection: &'a Collection) -> Self {
        Self {
            collection,
            shuffled: collection.shuffled(),
            classes: Vec::new(),
            names: Array2::zeros((0, 0)),
            survey: Survey::default(),
        }
    }

    /// Guesses at the pictures that are embedded so far, and ranks them. The user is about to label
    /// `batch_size` of them without hearing from the adviser in between.
    pub fn advise(&mut self, answers: &Answers, batch_size: usize) -> Result<Advice> {
        self.embed_names(&answers.classes)?;
        let embedded = self.collection.embedded();
        if embedded.pictures.is_empty() {
            return Ok(Advice::default());
        }

        let train = Labelled::of(SplitName::Train, answers, &embedded);
        let test = Labelled::of(SplitName::Test, answers, &embedded);

        // Margins mean little before the first label, so a first batch is all of typical pictures.
        let first_batch =
            if train.rows.is_empty() { batch_size - batch_size / LOT_COUNT } else { 0 };
        let cluster_count = first_batch.max(PARAMS.clusters_per_class * answers.classes.len());
        self.update_survey(&embedded, cluster_count, self.test_lot(answers, &embedded));

        let train_rows = embedded.rows.select(Axis(0), &train.rows);
        let guesses = self.fit(train_rows.view(), &train.classes)?.guess(embedded.rows.view());
        let accuracy = accuracy_of(&select(&guesses, &test.rows), &test, train.rows.len());

        let is_for_testing = |row: usize| embedded.lots[row] == self.survey.test_lot;
        let guess_for =
            |row: &Option<usize>| row.filter(|&it| !is_for_testing(it)).map(|it| guesses[it]);
        let drawn = self.shuffled_rows(&embedded).filter(|&row| is_for_testing(row)).collect_vec();

        Ok(Advice {
            classes: answers.classes.clone(),
            guesses: embedded.row_of.iter().map(guess_for).collect(),
            chosen: select(&embedded.pictures, &self.rank(&guesses, answers, &embedded)),
            drawn: select(&embedded.pictures, &drawn),
            accuracy,
        })
    }

    /// Measures the guesses as they would be with only the first few training labels, and with more
    /// and more, on all of today's test pictures. It must follow [`advise`](Self::advise) on the
    /// same answers, and gives up once `is_wanted` turns false.
    pub fn learning_curve(
        &self,
        answers: &Answers,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Option<Vec<Accuracy>>> {
        let embedded = self.collection.embedded();
        let train = Labelled::of(SplitName::Train, answers, &embedded);
        let test = Labelled::of(SplitName::Test, answers, &embedded);
        if test.rows.is_empty() || self.survey.row_count == 0 {
            return Ok(Some(Vec::new()));
        }

        // The rows are copied, so that embedding need not wait for the fits.
        let train_rows = embedded.rows.select(Axis(0), &train.rows);
        let test_rows = embedded.rows.select(Axis(0), &test.rows);
        drop(embedded);

        let steps = 0..=PARAMS.curve_steps;
        let mut curve = Vec::new();
        for count in steps.map(|step| step * train.rows.len() / PARAMS.curve_steps).dedup() {
            if !is_wanted() {
                return Ok(None);
            }
            let guesser = self.fit(train_rows.slice(s![..count, ..]), &train.classes[..count])?;
            let guesses = guesser.guess(test_rows.view());
            curve.extend(accuracy_of(&guesses, &test, count));
        }
        Ok(Some(curve))
    }

    fn embed_names(&mut self, classes: &[String]) -> Result<()> {
        if self.classes == classes {
            return Ok(());
        }

        // Names that are only ids guess no better than chance, and a few labels outweigh them.
        let spoken = spoken_names(classes);
        let names = if spoken.is_empty() { classes } else { &spoken };
        let prompts = names.iter().map(|name| prompt_for(name)).collect_vec();
        self.names = self.collection.encoder.texts(&prompts)?;
        self.classes = classes.to_vec();
        Ok(())
    }

    /// The seed chooses the lot to test on, unless the table shows that another has been chosen.
    fn test_lot(&self, answers: &Answers, embedded: &Embedded) -> usize {
        let mut dealt = Vec::new();
        for answer in &answers.all {
            if let Some(row) = embedded.row_of[answer.picture] {
                let is_test = answer.split == SplitName::Test;
                dealt.push(Dealt { lot: embedded.lots[row], is_test });
            }
        }
        likeliest_lot(&dealt, (self.collection.seed % LOT_COUNT as u64) as usize)
    }

    fn update_survey(&mut self, embedded: &Embedded, cluster_count: usize, test_lot: usize) {
        let survey = &self.survey;
        let row_count = embedded.pictures.len();
        let growth = row_count as f64 / survey.row_count as f64;
        let has_grown =
            growth >= PARAMS.growth_between_surveys || growth > 1.0 && embedded.is_complete();
        if !has_grown && survey.cluster_count == cluster_count && survey.test_lot == test_lot {
            return;
        }

        let rows = embedded.rows.view();
        let centre = mean_row(rows);
        let candidates = self.shuffled_rows(embedded).filter(|&row| embedded.lots[row] != test_lot);
        let candidates = candidates.collect_vec();

        let seed = self.collection.seed;
        let clusters = Clusters::find(rows, &candidates, centre.view(), cluster_count, seed);
        self.survey = Survey { row_count, cluster_count, test_lot, centre, clusters };
    }

    fn shuffled_rows(&self, embedded: &Embedded) -> impl Iterator<Item = usize> {
        self.shuffled.iter().filter_map(|&picture| embedded.row_of[picture])
    }

    fn fit(&self, pictures: ArrayView2<f32>, classes: &[usize]) -> Result<Guesser> {
        let centre = self.survey.centre.view();
        Guesser::fit(self.names.view(), centre, pictures, classes, &Progress::default())
    }

    /// Orders the rows that may be learnt from. Those that have an answer come last.
    fn rank(&self, guesses: &[Guess], answers: &Answers, embedded: &Embedded) -> Vec<usize> {
        let mut is_labelled = vec![false; guesses.len()];
        let mut scores = guesses.iter().map(|guess| -guess.margin).collect_vec();
        for answer in &answers.all {
            if let Some(row) = embedded.row_of[answer.picture] {
                is_labelled[row] = answer.class.is_some();
                scores[row] = f32::MIN;
            }
        }

        let is_open = |row: usize| scores[row] > f32::MIN;
        let mut ranked = self.survey.clusters.representatives(|row| is_labelled[row], is_open);

        let for_testing = embedded.lots.iter().positions(|&lot| lot == self.survey.test_lot);
        for row in for_testing.chain(ranked.iter().copied()) {
            scores[row] = f32::NEG_INFINITY;
        }
        ranked.extend(top(&scores, scores.len()));
        ranked
    }
}

fn accuracy_of(guesses: &[Guess], test: &Labelled, train_labels: usize) -> Option<Accuracy> {
    let hits = guesses.iter().zip(&test.classes).map(|(guess, &class)| guess.class == class);
    Accuracy::of(&hits.collect_vec(), train_labels)
}
