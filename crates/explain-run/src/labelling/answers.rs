//! What the user has said about the pictures so far.

use serde::{Deserialize, Serialize};

/// What a labelled picture is used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SplitName {
    /// It was chosen, and is learnt from.
    Train,
    /// It was drawn at random, and is only tested on.
    Test,
}

impl SplitName {
    /// The word for it in a table.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Test => "test",
        }
    }
}

/// What the table says of one picture.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabelEntry {
    /// Its class. A picture that the user skipped has none.
    pub label: Option<String>,
    /// Its split.
    pub split: SplitName,
}

/// A change to one picture's entry. A picture that has not been asked about has no entry.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabelChange {
    /// The picture's id.
    pub picture: usize,
    /// The entry that the user saw. If the table has another by now, the change is refused.
    pub before: Option<LabelEntry>,
    /// The entry that it is to have.
    pub after: Option<LabelEntry>,
}

/// One entry, with its class as a number.
#[derive(Debug, Clone, Copy)]
pub(super) struct Answer {
    pub picture: usize,
    pub class: Option<usize>,
    pub split: SplitName,
}

/// A copy of the classes and the entries, which can be learnt from while the table goes on
/// changing.
#[derive(Debug, Clone, Default)]
pub struct Answers {
    pub(super) classes: Vec<String>,
    /// These are in the order of the table's rows.
    pub(super) all: Vec<Answer>,
}

impl Answers {
    /// The number of labelled pictures in a split.
    pub fn labelled_count(&self, split: SplitName) -> usize {
        self.all.iter().filter(|it| it.split == split && it.class.is_some()).count()
    }

    /// The number of skipped pictures in a split.
    pub fn skipped_count(&self, split: SplitName) -> usize {
        self.all.iter().filter(|it| it.split == split && it.class.is_none()).count()
    }

    /// For each class, the number of its pictures in a split.
    pub fn class_sizes(&self, split: SplitName) -> Vec<usize> {
        let mut sizes = vec![0; self.classes.len()];
        for class in self.all.iter().filter(|it| it.split == split).filter_map(|it| it.class) {
            sizes[class] += 1;
        }
        sizes
    }

    /// The pictures that have this class, or else those that were skipped. The latest come first.
    pub fn pictures_of(&self, class: Option<usize>) -> Vec<usize> {
        self.all.iter().rev().filter(|it| it.class == class).map(|it| it.picture).collect()
    }
}
