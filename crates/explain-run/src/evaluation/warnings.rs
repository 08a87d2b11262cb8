//! What a reader of the accuracy should be told.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Measures;
use crate::dataset::{Dataset, Examples, SkippedImage};
use explain_base::files::some_of;
use explain_numeric::fingerprint;

/// A class with fewer training pictures is learned poorly, and with fewer test pictures is not judged.
const FEW_IMAGES: usize = 5;
/// A class of which at most this share is right is nearly always wrong.
const RARELY: f64 = 0.25;
/// Above this share of predictions that are mostly bias, a run warns.
const MUCH_BIAS: f64 = 0.2;

/// What makes a run's measures misleading, or incomplete.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Warnings {
    /// A sentence for each.
    #[serde(rename = "warnings")]
    pub messages: Vec<String>,
    /// The pictures that could not be read.
    pub skipped: Vec<SkippedImage>,
    /// Words of the general vocabulary that are seen in the training pictures, when the list explains little.
    pub suggested_words: Vec<String>,
    /// In an evaluation, the pictures of each label that the model does not know. They count in no measure.
    pub unknown_labels: BTreeMap<String, usize>,
    /// In an evaluation, the pictures that the model was trained on, if its run is there to tell.
    pub trained_on: Option<Vec<String>>,
}

/// `problem` followed by some of the `items`, if there are any.
pub fn naming_some(
    problem: &str,
    items: impl IntoIterator<Item = String>,
) -> Option<String> {
    let items = Vec::from_iter(items);
    (!items.is_empty()).then(|| format!("{problem} {}", some_of(&items)))
}

pub fn of_dataset(dataset @ Dataset { train, test, classes, .. }: &Dataset) -> Vec<String> {
    let print = |split: &Examples, row| fingerprint(split.signals.whole().embeddings.row(row));
    let (mut trained, mut counts) = (HashMap::new(), vec![0; classes.names.len()]);
    train.labels.iter().for_each(|&label| counts[label] += 1);
    let is_disputed = |&row: &usize| {
        *trained.entry(print(train, row)).or_insert(train.labels[row]) != train.labels[row]
    };
    let disputed = Vec::from_iter(
        (0..train.len())
            .filter(|_| dataset.labels.is_none())
            .filter(is_disputed)
            .map(|row| train.names[row].clone()),
    );
    let leaked = dataset.leaks().into_iter().zip(&*test.names).filter(|(is_leaked, _)| *is_leaked);
    let tiny = classes.names.iter().zip(counts).filter(|(_, count)| *count < FEW_IMAGES);
    let warnings = [
        naming_some("some training images are also in another class; keep each in one:", disputed),
        naming_some(
            "some test images are also training images, or near-copies of them, or of a group that is trained on; remove them from one side:",
            leaked.map(|(_, name)| name.clone()).dedup(),
        ),
        naming_some(
            "some classes have very few training images, and are learned poorly; add more to",
            tiny.map(|(class, count)| format!("{class} ({count})")),
        ),
    ];
    warnings.into_iter().flatten().collect()
}

pub fn of_measures(measures: &Measures) -> Vec<String> {
    let judged = measures.classes.iter().filter(|class| class.support >= FEW_IMAGES);
    let failing = judged.filter(|class| class.recall <= Some(RARELY));
    let failing = naming_some(
        "some classes are nearly always wrong, as when their training pictures share a mark or have wrong labels; run explain audit on this run to look into",
        failing.map(|class| class.name.clone()),
    );
    let biased = (measures.mostly_bias > MUCH_BIAS).then(|| format!(
        "{:.0}% of the predictions are mostly bias, so they say more about the classes' sizes than about their pictures; add pictures or concepts",
        100.0 * measures.mostly_bias
    ));
    let untested =
        measures.classes.iter().filter(|class| class.support == 0).map(|class| class.name.clone());
    let untested = naming_some(
        "some classes have no test picture, so no figure says anything of them; use --folds 5, or add pictures of other groups to",
        untested,
    );
    let near = measures.accuracy_apart.map(|apart| format!(
"test pictures lie much nearer to training pictures than pictures of one class usually do, as when they show one part or patient. With those kept apart the accuracy is {:.1}%, and as split it is {:.1}%; name the groups with --group or --group-pattern",
100.0 * apart, 100.0 * measures.accuracy));
    let unused = measures.concept_quality.iter().filter(|quality| !quality.used).map(|it| {
        format!("\"{}\" ({} with it, {} without)", it.text, it.examples[0], it.examples[1])
    });
    let unused = naming_some(
        "some taught concepts cannot be told from chance, or have under 5 pictures of either kind, and are not used; give more examples of",
        unused,
    );
    near.into_iter()
        .chain(unused)
        .chain(untested)
        .chain(failing)
        .chain(biased.filter(|_| measures.named_share.is_some()))
        .collect()
}
