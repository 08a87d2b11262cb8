//! A dataset that is embedded, and split into training and test pictures.

use std::collections::HashSet;
use std::sync::Arc;

use explain_base::files::some_of;
use explain_base::{Progress, Result, Unusable};
use explain_model::{Examples, Lesson, Task};
use explain_numeric::select;
use image_sets::Tones;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::classes::Classes;
use super::copies::find_copies;
use super::groups::Grouping;
use super::table::Table;
use crate::config::Config;
use crate::context::Context;

/// Labelled pictures as the encoder gave them. Nothing has been learnt from them yet.
#[derive(Clone)]
pub struct Dataset {
    /// What the data is, in a sentence.
    pub description: String,
    /// The pictures to learn from. In a cross-validation, these are all the pictures.
    pub train: Examples,
    /// The pictures to test on. In a cross-validation, these are the training pictures again.
    pub test: Examples,
    /// Present if this is a cross-validation.
    pub(crate) folds: Option<Folds>,
    /// Whether this program drew the test pictures, because the data named none.
    pub is_drawn: bool,
    /// Whether the training pictures were chosen for labelling, and are thus no random sample.
    pub is_train_chosen: bool,
    pub(crate) classes: Classes,
    /// An embedded prompt for each class, for the zero-shot baseline.
    pub(crate) class_embeddings: Option<Array2<f32>>,
    pub(crate) skipped: Vec<SkippedImage>,
    pub(crate) tones: Tones,
    /// The names in each set of near-copies, if those have been looked for.
    pub(crate) copies: Option<Vec<Vec<String>>>,
    /// The groups that the data declares, with the group names of the training pictures.
    pub(crate) grouping: Option<Grouping>,
    /// The concepts that the data's columns teach.
    pub(crate) lessons: Arc<[Lesson]>,
    /// The data's other columns.
    pub(crate) table: Arc<Table>,
}

/// Which fold of a cross-validation holds out each picture.
#[derive(Clone)]
pub(crate) struct Folds {
    pub count: usize,
    /// By training picture. A picture that could not be held out has no fold.
    pub of_train: Vec<Option<usize>>,
    /// By test picture.
    pub of_test: Vec<usize>,
}

/// A picture that was left out of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SkippedImage {
    /// Its path.
    pub image: String,
    /// Why it could not be read.
    pub problem: String,
}

impl Dataset {
    /// What a model is to predict from these pictures.
    pub fn task(&self) -> &Arc<Task> {
        self.train.truth.task()
    }

    /// Finds a picture's split and row. The training pictures are numbered first, and the test
    /// pictures after them.
    pub fn numbered(&self, number: usize) -> (&Examples, usize) {
        match number.checked_sub(self.train.len()) {
            Some(row) => (&self.test, row),
            None => (&self.train, number),
        }
    }

    /// Counts the classes in words, as "3 classes" or "3 labels".
    pub(super) fn count_classes(task: &Task) -> String {
        let noun = if task.is_multi_label() { "labels" } else { "classes" };
        format!("{} {noun}", task.named_classes().len())
    }

    /// Fails if a class of a multi-class task has no training picture.
    pub(super) fn check_trained(&self, config: &Config) -> Result<()> {
        if self.task().is_multi_label() {
            return Ok(());
        }
        self.classes.check_trained(self.train.truth.answers(0), config)
    }

    /// Drops the labels that every training picture has, or none has, since nothing can be learnt
    /// about them.
    pub(super) fn drop_constant_labels(&mut self, progress: &Progress) -> Result<()> {
        let task = self.task().clone();
        if !task.is_multi_label() {
            return Ok(());
        }

        let sizes = self.train.truth.class_sizes();
        let varies = |&head: &usize| task.classes_of(head).all(|class| sizes[class] > 0);
        let (kept, constant): (Vec<usize>, Vec<usize>) = task.heads().partition(varies);
        if constant.is_empty() {
            return Ok(());
        }

        progress.warn(&format!(
            "every training picture has these labels, or none has, so they are left out: {}",
            some_of(&select(&self.classes.names, &constant))
        ));
        if kept.is_empty() {
            return Err(Unusable::TooFewClasses("the table".into()).into());
        }

        self.train.truth = self.train.truth.with_only_labels(&kept);
        self.test.truth = self.test.truth.with_only_labels(&kept);
        self.classes = only_classes(&self.classes, &kept);

        let before = Self::count_classes(&task);
        self.description = self.description.replacen(&before, &Self::count_classes(self.task()), 1);
        Ok(())
    }

    /// The dataset with the training pictures that a fit will learn from, once the config's fixes
    /// have relabelled some and left others out.
    pub(super) fn fixed(&self, config: &Config) -> Result<Self> {
        let truth = config.fixes.relabelled(&self.train)?;
        let kept = config.fixes.kept_rows(&self.train);
        let train = Examples { truth, ..self.train.clone() };
        let mut fixed = Self { train, ..self.clone() }.with_training_rows(&kept);

        let left_out_count = self.train.len() - kept.len();
        if left_out_count > 0 {
            fixed.description += &format!(", less {left_out_count} left out");

            let mut gone: HashSet<_> = self.train.names.iter().collect();
            for name in fixed.train.names.iter() {
                gone.remove(name);
            }
            if let Some(copies) = &mut fixed.copies {
                copies.iter_mut().for_each(|names| names.retain(|name| !gone.contains(name)));
                copies.retain(|names| names.len() > 1);
            }
        }

        fixed.check_trained(config)?;
        Ok(fixed)
    }

    /// Keeps only these training pictures, in this order.
    pub(super) fn with_training_rows(mut self, rows: &[usize]) -> Self {
        if rows.iter().copied().eq(0..self.train.len()) {
            return self;
        }
        if let Some(folds) = &mut self.folds {
            folds.of_train = select(&folds.of_train, rows);
        }
        self.train = self.train.keep(rows);
        self
    }

    /// Whether the test pictures are a split that the data itself gives.
    pub(crate) fn has_own_test_split(&self) -> bool {
        self.folds.is_none() && !self.is_drawn
    }

    /// Every picture once.
    pub(crate) fn pooled(&self) -> Examples {
        if self.folds.is_some() { self.train.clone() } else { self.train.joined(&self.test) }
    }

    /// A hash of the pictures' contents, classes and splits.
    pub(super) fn digest(&self) -> u64 {
        let mut words: Vec<u64> = Vec::new();
        for split in [&self.train, &self.test] {
            for head in self.task().heads() {
                let answers = split.truth.answers(head).iter().enumerate();
                let is_known = |row: usize| split.truth.is_known(row, head);
                words.extend(
                    answers.map(|(row, &it)| if is_known(row) { it as u64 } else { u64::MAX }),
                );
            }
            words.extend(&split.contents);
        }
        let bytes = Vec::from_iter(words.into_iter().flat_map(u64::to_le_bytes));
        xxhash_rust::xxh3::xxh3_64(&bytes)
    }

    /// The names in each set of near-copies, over both splits.
    pub(crate) fn near_copies(&self, context: &Context) -> Result<Vec<Vec<String>>> {
        if let Some(known) = &self.copies {
            return Ok(known.clone());
        }

        let all = self.pooled();
        let sets = find_copies(all.signals.embeddings.view(), &all.pictures, context)?.copies;
        Ok(sets.iter().map(|rows| select(&all.names, rows)).collect())
    }
}

/// The classes at these indices, numbered afresh.
fn only_classes(classes: &Classes, kept: &[usize]) -> Classes {
    let renumbered =
        |(word, index): &(String, usize)| Some((word.clone(), kept.binary_search(index).ok()?));
    Classes {
        names: select(&classes.names, kept),
        words: classes.words.iter().filter_map(renumbered).collect(),
        renamed: classes.renamed.as_ref().map(|(ids, file)| (select(ids, kept), file.clone())),
    }
}
