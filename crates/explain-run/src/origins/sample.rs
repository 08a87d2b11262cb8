//! The pictures whose traits are examined.

use std::collections::HashMap;
use std::ops::Range;

use explain_base::Result;
use explain_model::{Examples, Truth};
use explain_numeric::{Splitter, rng, select};
use explain_pixels::traits::Traits;
use itertools::Itertools;

use super::params::PARAMS;
use crate::dataset::Inputs;

/// Some training pictures, followed by some test pictures. Each list has an entry for each.
pub(super) struct Sample {
    pub names: Vec<String>,
    pub truth: Truth,
    pub groups: Vec<usize>,
    /// Each picture's row in its own split.
    pub split_rows: Vec<usize>,
    /// This is empty if the run has no pictures that can be read.
    pub traits: Vec<Traits>,
    pub train_count: usize,
    /// Whether those are all of the training pictures.
    pub is_complete: bool,
    /// The training pictures that each fold holds out.
    pub folds: Vec<Vec<usize>>,
}

/// Some rows of one split.
struct Drawn {
    rows: Vec<usize>,
    traits: Vec<Traits>,
}

impl Sample {
    /// `counted` are the rows of the test pictures that the run's measures count.
    pub fn draw(inputs: &Inputs, counted: &[usize]) -> Result<Self> {
        let dataset = &inputs.fixed;
        let splits = [&dataset.train, &dataset.test];
        let train_rows = first_of_each_class(&dataset.train, (0..dataset.train.len()).collect());
        let test_rows = first_of_each_class(&dataset.test, counted.to_vec());

        let mut train = readable(&dataset.train, &train_rows, inputs)?;
        let mut test = readable(&dataset.test, &test_rows, inputs)?;
        if train.rows.is_empty() {
            train = Drawn { rows: train_rows, traits: Vec::new() };
            test = Drawn { rows: test_rows, traits: Vec::new() };
        }

        let mut sample = Self {
            names: [select(&splits[0].names, &train.rows), select(&splits[1].names, &test.rows)]
                .concat(),
            truth: splits[0].truth.select(&train.rows).joined(&splits[1].truth.select(&test.rows)),
            groups: [select(&splits[0].groups, &train.rows), select(&splits[1].groups, &test.rows)]
                .concat(),
            train_count: train.rows.len(),
            is_complete: train.rows.len() == dataset.train.len(),
            split_rows: [train.rows, test.rows].concat(),
            traits: [train.traits, test.traits].concat(),
            folds: Vec::new(),
        };
        sample.folds = sample.deal(inputs);
        Ok(sample)
    }

    pub fn training(&self) -> Range<usize> {
        0..self.train_count
    }

    pub fn testing(&self) -> Range<usize> {
        self.train_count..self.names.len()
    }

    /// For each test picture, its row among the training pictures. Only a cross-validation has any.
    pub fn twins(&self) -> Vec<Option<usize>> {
        let rows: HashMap<&String, usize> = self.names[self.training()].iter().zip(0..).collect();
        self.names[self.testing()].iter().map(|name| rows.get(name).copied()).collect()
    }

    fn deal(&self, inputs: &Inputs) -> Vec<Vec<usize>> {
        if let Some(folds) = &inputs.fixed.folds {
            let holds = |fold, row: usize| folds.of_train[self.split_rows[row]] == Some(fold);
            let rows_of = |fold| self.training().filter(|&row| holds(fold, row)).collect();
            return (0..folds.count).map(rows_of).collect();
        }

        let labels = &self.truth.strata()[self.training()];
        let splitter = Splitter { labels, groups: &self.groups[self.training()] };
        splitter.deal(PARAMS.folds, &mut rng(0, "origins"))
    }
}

/// Keeps the first rows of each class, in the order of the pictures' contents. Unlike a sample in
/// proportion, that leaves a rare class enough pictures to be tested.
fn first_of_each_class(split: &Examples, mut rows: Vec<usize>) -> Vec<usize> {
    let class_count = split.truth.task().classes().len();
    let [least, most] = PARAMS.pictures_per_class;
    let quota = (PARAMS.max_pictures / class_count).clamp(least, most);

    rows.sort_by_key(|&row| split.contents[row]);
    let mut taken = vec![0; class_count];
    rows.retain(|&row| {
        let classes = split.truth.classes(row);
        let is_wanted = classes.iter().any(|&class| taken[class] < quota);
        for class in classes {
            taken[class] += usize::from(is_wanted);
        }
        is_wanted
    });
    rows
}

fn readable(split: &Examples, rows: &[usize], inputs: &Inputs) -> Result<Drawn> {
    let with_hash = |&row: &usize| Some((split.pictures.get(row)?, split.contents[row]));
    let pictures = rows.iter().filter_map(with_hash).collect_vec();
    let traits = if pictures.is_empty() { Vec::new() } else { inputs.traits_of(&pictures)? };

    let read = rows.iter().zip(traits).filter_map(|(&row, traits)| Some((row, traits?)));
    let (rows, traits) = read.unzip();
    Ok(Drawn { rows, traits })
}
