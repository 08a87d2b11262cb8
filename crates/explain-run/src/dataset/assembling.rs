//! Turns a listing and its embeddings into a dataset. It drops the unreadable pictures, finds the
//! groups, and splits the rest.

use std::collections::HashSet;

use explain_base::{Result, Unusable};
use explain_model::{Examples, Signals};
use explain_numeric::{Fold, fingerprint, select};
use itertools::Itertools;

use super::cached_encoder::CachedEncoder;
use super::copies::{Matches, find_copies};
use super::folds::{asked_folds, rows_by_fold};
use super::groups::{Grouping, column, numbered};
use super::listing::{Listing, held_out_count};
use super::lots::{Dealt, lots_of, was_split_by_lot};
use super::picture_embedding::Needs;
use super::sampling::Population;
use super::splits::{Dataset, SkippedImage};
use super::table::Table;
use crate::config::DataKind;
use crate::context::Context;

/// A named benchmark with more pictures than this is searched only for exact copies.
const MAX_SEARCHED_PICTURES: usize = 100_000;
/// The user is warned of this many unreadable pictures. `metrics.json` lists them all.
const MAX_WARNINGS: usize = 50;

/// How the readable pictures are to be tested.
enum Division {
    Split(Fold),
    /// The rows that each fold of a cross-validation holds out.
    Folds(Vec<Vec<usize>>),
}

impl Listing {
    /// Embeds the pictures, with their `regions` if those are wanted, and assembles the dataset.
    pub(super) fn embed(
        &self,
        encoder: &CachedEncoder,
        regions: bool,
        context: &Context,
    ) -> Result<Dataset> {
        let needs = Needs {
            strict: self.config.data.strict,
            regions,
            untraced: false,
            sketches: self.may_hold_copies(),
        };
        let embedded = encoder.embed(&self.pictures, needs)?;

        let problems = embedded.unreadable.iter().map(|(row, error)| (*row, error.to_string()));
        self.assemble(embedded.signals, embedded.contents, &problems.collect_vec(), context)
    }

    fn may_hold_copies(&self) -> bool {
        self.config.data.official().is_none() || self.pictures.len() <= MAX_SEARCHED_PICTURES
    }

    /// Makes the dataset from a row for each listed picture. `unreadable` has the index of each
    /// picture that could not be read, with the reason.
    pub(super) fn assemble(
        &self,
        signals: Signals,
        contents: Vec<u64>,
        unreadable: &[(usize, String)],
        context: &Context,
    ) -> Result<Dataset> {
        let readable = self.readable_rows(unreadable, context)?;
        let listed = Examples::of_pictures(signals, self.truth.clone(), &self.pictures, contents);
        let table = Table::new(self.columns.clone(), &listed.names, &self.config.concepts.columns);
        let mut all = listed.keep(&readable);

        let embeddings = all.signals.embeddings.view();
        let search = || find_copies(embeddings, &all.pictures, context);
        let matches = self.may_hold_copies().then(search).transpose()?;

        let group_names = match &self.grouping {
            Some(given) => select(&given.names, &readable),
            None => Vec::new(),
        };
        let prints = embeddings.outer_iter().map(fingerprint).collect();
        let related = matches.as_ref().map(|it| self.related_rows(it)).unwrap_or_default();
        all.groups = numbered(&group_names, &related, prints, &all.truth.strata());
        let copies = matches.map(|matches| matches.copies);

        let is_train_chosen = self.is_train_chosen(&all, &readable, context)?;
        let division = self.divide(&all, &readable);
        let (train_rows, test_rows) = match &division {
            Division::Split(split) => (split.rest.clone(), split.held.clone()),
            Division::Folds(_) => ((0..all.len()).collect(), Vec::new()),
        };

        let mut dataset = Dataset {
            description: self.describe(train_rows.len(), test_rows.len()),
            classes: self.classes.clone(),
            copies: copies.map(|sets| sets.iter().map(|rows| select(&all.names, rows)).collect()),
            test: all.subset(&test_rows),
            train: all.keep(&train_rows),
            folds: None,
            is_drawn: self.first_test.is_none() && matches!(division, Division::Split(_)),
            is_train_chosen,
            class_embeddings: None,
            tones: self.tones,
            skipped: unreadable.iter().map(|(row, problem)| self.skipped(*row, problem)).collect(),
            grouping: self.grouping.as_ref().map(|given| Grouping {
                source: given.source.clone(),
                names: select(&group_names, &train_rows),
            }),
            lessons: self.lessons.clone(),
            table: table.into(),
        };

        dataset.check_trained(&self.config)?;
        dataset.drop_constant_labels(context)?;
        match division {
            Division::Split(_) if dataset.test.is_empty() => Err(Unusable::NothingToTest.into()),
            Division::Split(_) => Ok(dataset),
            Division::Folds(folds) => {
                let all = dataset.train.clone();
                dataset.folded(all, &folds)
            }
        }
    }

    /// Whether the training pictures were chosen. Unless the config says, they were if a table's
    /// split shows the pattern that labelling leaves.
    fn is_train_chosen(
        &self,
        all: &Examples,
        readable: &[usize],
        context: &Context,
    ) -> Result<bool> {
        let data = &self.config.data;
        if data.train_is_chosen.is_some() || data.kind != Some(DataKind::Csv) {
            return Ok(data.train_is_chosen == Some(true));
        }

        let lots = lots_of(&all.pictures, &all.contents, self.tones, context)?;

        // A column of splits that the run is told to ignore is among the other columns.
        let ignored = column(&self.columns, "split").map(|(_, cells)| cells);
        let is_test =
            |row| row >= self.first_listed_test || ignored.is_some_and(|it| it[row] == "test");
        let dealt = |(lot, &row)| Dealt { lot, is_test: is_test(row) };
        Ok(was_split_by_lot(&lots.into_iter().zip(readable).map(dealt).collect_vec()))
    }

    /// The sets of rows that count as one group. Keeping lookalikes together costs nothing in a
    /// split that we make. In the data's own split, it would drop test pictures that have not
    /// leaked.
    fn related_rows(&self, matches: &Matches) -> Vec<Vec<usize>> {
        let is_split_given = self.first_test.is_some() || self.folds.is_some();
        let lookalikes = if is_split_given { &[][..] } else { &matches.lookalikes };
        [&matches.copies, lookalikes].concat()
    }

    /// Warns of the unreadable pictures, and returns the indices of the others.
    fn readable_rows(
        &self,
        unreadable: &[(usize, String)],
        context: &Context,
    ) -> Result<Vec<usize>> {
        for (_, problem) in unreadable.iter().take(MAX_WARNINGS) {
            context.warn(&format!("skipped: {problem}"));
        }

        let lost: HashSet<_> = unreadable.iter().map(|(row, _)| *row).collect();
        let readable = (0..self.pictures.len()).filter(|row| !lost.contains(row)).collect_vec();
        if readable.is_empty()
            && let Some((_, problem)) = unreadable.first()
        {
            let problem = format!("no picture can be read: {problem}");
            return Err(Unusable::UnreadablePicture(problem).into());
        }
        Ok(readable)
    }

    fn skipped(&self, row: usize, problem: &str) -> SkippedImage {
        SkippedImage { image: self.pictures[row].name().into(), problem: problem.into() }
    }

    /// Uses the first of these that applies: the data's own split, the folds that the user asked
    /// for, the data's own folds, the split of the saved run that is being repeated, and a drawn
    /// split.
    fn divide(&self, all: &Examples, readable: &[usize]) -> Division {
        if let Some(first_test) = self.first_test {
            let test_rows = readable.iter().positions(|&row| row >= first_test).collect();
            return Division::Split(Fold::holding(test_rows, all.len()));
        }
        if let Some(count) = self.config.data.folds {
            return Division::Folds(asked_folds(all, count, &self.config));
        }
        if let Some(folds) = &self.folds {
            return Division::Folds(rows_by_fold(readable.iter().map(|&row| Some(folds[row]))));
        }
        if let Some(recorded) = self.config.recorded_split()
            && let Some(test_rows) = recorded.test_rows(&all.names)
        {
            return Division::Split(Fold::holding(test_rows, all.len()));
        }

        let unreadable_count = self.pictures.len() - readable.len();
        let test_count = held_out_count(self.listed_count - unreadable_count, &self.config);
        Division::Split(Population::of(all).draw_test_split(test_count, self.config.seed))
    }

    fn describe(&self, train: usize, test: usize) -> String {
        let Some(official) = self.config.data.official() else {
            let classes = Dataset::count_classes(self.truth.task());
            let held_out = if self.first_test.is_none() { "held-out " } else { "" };
            return format!("{classes}, with {train} training and {test} {held_out}test images");
        };

        let name = official.name();
        let [all_train, all_test] = official.sizes();
        if [train, test] == [all_train, all_test] {
            return format!("{name}: {train} training and {test} test images");
        }
        format!(
            "A sample of {name}: {train} of its {all_train} training images and {test} of its \
             {all_test} test images"
        )
    }
}
