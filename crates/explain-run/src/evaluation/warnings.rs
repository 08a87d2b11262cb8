//! What someone who reads a run's accuracy should be told.

use std::collections::{BTreeMap, HashMap};

use explain_base::files::naming_some;
use explain_model::Examples;
use explain_numeric::fingerprint;
use serde::{Deserialize, Serialize};

use super::measures::Measures;
use crate::dataset::{Dataset, SkippedImage};

struct WarningParams {
    /// A class with fewer training pictures is learnt poorly. One with fewer test pictures is not
    /// judged to be failing, since that could be chance.
    min_class_size: usize,
    /// A class with at most this recall is said to be nearly always wrong.
    failing_recall: f64,
    /// A run warns if more than this share of its predictions are mostly bias.
    max_mostly_bias: f64,
    /// A run warns if its test pictures are worth fewer groups than this.
    min_test_groups: f64,
}

const PARAMS: WarningParams = WarningParams {
    min_class_size: 5,
    failing_recall: 0.25,
    max_mostly_bias: 0.2,
    min_test_groups: 10.0,
};

/// What makes a run's measures misleading or incomplete.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Warnings {
    /// A sentence for each warning.
    #[serde(rename = "warnings")]
    pub messages: Vec<String>,
    /// The pictures that could not be read.
    pub skipped: Vec<SkippedImage>,
    /// If the concept list explains little, words of the general vocabulary that are seen in the
    /// training pictures.
    pub suggested_words: Vec<String>,
    /// In an evaluation, the number of pictures with each label that the model does not know. Those
    /// labels count in no measure.
    pub unknown_labels: BTreeMap<String, usize>,
    /// In an evaluation, the pictures that the model was trained on, if its run is there to tell.
    pub trained_on: Option<Vec<String>>,
}

/// The warnings that follow from the pictures and their labels alone.
pub(crate) fn of_dataset(dataset: &Dataset) -> Vec<String> {
    let disputed = naming_some(
        "some training images are also in another class; keep each in one:",
        disputed_pictures(&dataset.train),
    );

    let tested = dataset.test.names.iter().zip(dataset.leaks());
    let leaked = naming_some(
        "some test images are also training images, or are near-copies of them, or share a group \
         with them; keep each picture and each group in only one split:",
        tested.filter(|(_, is_leaked)| *is_leaked).map(|(name, _)| name.clone()),
    );

    let sizes = dataset.task().classes().iter().zip(dataset.train.truth.class_sizes());
    let small = sizes.filter(|(_, size)| *size < PARAMS.min_class_size);
    let small = naming_some(
        "some classes have very few training images, and are learned poorly; add more to",
        small.map(|(class, size)| format!("{class} ({size})")),
    );

    let unrepresentative = (dataset.is_train_chosen && !dataset.has_own_test_split()).then(|| {
        "the test pictures include some that were chosen for labelling, so the accuracy may be far \
         from that on new pictures, and the model makes no promises; test on rows that were drawn \
         at random, without --folds"
            .to_owned()
    });

    [unrepresentative, disputed, leaked, small].into_iter().flatten().collect()
}

/// The pictures that equal an earlier one, but are labelled differently.
fn disputed_pictures(train: &Examples) -> Vec<String> {
    let mut first_answers = HashMap::new();
    let mut disputed = Vec::new();

    for (row, answer) in train.truth.combinations().into_iter().enumerate() {
        let print = fingerprint(train.signals.embeddings.row(row));
        if *first_answers.entry(print).or_insert(answer) != answer {
            disputed.push(train.names[row].clone());
        }
    }
    disputed
}

/// The warnings that follow from the results.
pub(crate) fn of_measures(measures: &Measures, is_train_chosen: bool) -> Vec<String> {
    let warnings = [
        few_groups(measures),
        undeclared_groups(measures),
        unused_lessons(measures),
        untested_classes(measures, is_train_chosen),
        failing_classes(measures),
        much_bias(measures),
    ];
    warnings.into_iter().flatten().collect()
}

fn few_groups(measures: &Measures) -> Option<String> {
    if measures.effective_test_groups? >= PARAMS.min_test_groups {
        return None;
    }

    let count = measures.test_groups?;
    let source = if count as f64 >= PARAMS.min_test_groups {
        format!("mostly from a few of their {count} groups")
    } else {
        format!("from only {count} groups")
    };
    Some(format!(
        "the test pictures come {source}, which is too few to tell how the model does on new \
         groups, so the intervals are wide; test on more groups, as a cross-validation with \
         --folds 5 does, or collect more"
    ))
}

fn undeclared_groups(measures: &Measures) -> Option<String> {
    Some(format!(
        "test pictures lie much nearer to training pictures than pictures of one class usually do, \
         as when they show one part or patient. With those kept apart the accuracy is {:.1}%, and \
         as split it is {:.1}%; name the groups with --group or --group-pattern",
        100.0 * measures.accuracy_apart?,
        100.0 * measures.accuracy
    ))
}

fn unused_lessons(measures: &Measures) -> Option<String> {
    let unused = measures.concept_quality.iter().filter(|quality| !quality.used).map(|quality| {
        let [with, without] = quality.examples;
        format!("\"{}\" ({with} with it, {without} without)", quality.text)
    });
    naming_some(
        "some taught concepts cannot be told from chance, or have under 5 pictures of either kind, \
         and are not used; give more examples of",
        unused,
    )
}

fn untested_classes(measures: &Measures, is_train_chosen: bool) -> Option<String> {
    let untested = measures.classes.iter().filter(|class| class.support == 0);
    // Folds would test on the chosen pictures too.
    let advice = if is_train_chosen {
        "go on labelling until there are test pictures of"
    } else {
        "use --folds 5, or add pictures of other groups to"
    };
    naming_some(
        &format!("some classes have no test picture, so no figure says anything of them; {advice}"),
        untested.map(|class| class.name.clone()),
    )
}

fn failing_classes(measures: &Measures) -> Option<String> {
    let judged = measures.classes.iter().filter(|class| class.support >= PARAMS.min_class_size);
    let failing = judged.filter(|class| class.recall <= Some(PARAMS.failing_recall));
    naming_some(
        "some classes are nearly always wrong, as when their training pictures share a mark or \
         have wrong labels; run explain audit on this run to look into",
        failing.map(|class| class.name.clone()),
    )
}

/// Only the seen method can leave a picture with next to no concepts, so only it warns of this.
fn much_bias(measures: &Measures) -> Option<String> {
    if measures.named_share.is_none() || measures.mostly_bias <= PARAMS.max_mostly_bias {
        return None;
    }
    Some(format!(
        "{:.0}% of the predictions are mostly bias, so they say more about the classes' sizes than \
         about their pictures; add pictures or concepts",
        100.0 * measures.mostly_bias
    ))
}
