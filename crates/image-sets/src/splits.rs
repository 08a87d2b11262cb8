//! Recognises the names of splits, in the cells of a table and in the names of files and folders.

use std::path::Path;

use itertools::Itertools;

use crate::spelling::class_key;
use crate::yes_no::plain_answer;

/// One of these may follow a split's name with no separator, as in `TrainSet`.
const WORD_SUFFIXES: [&str; 6] = ["", "set", "data", "dataset", "images", "imgs"];

/// The split to which a dataset assigns a picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum SplitKind {
    Train,
    Validation,
    Test,
}

impl SplitKind {
    /// Returns the split that a name such as `val` or `Test set` stands for.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let key = class_key(name).replace([' ', '_', '-'], "");
        Self::of_word(key.strip_suffix("set").unwrap_or(&key))
    }

    fn of_word(word: &str) -> Option<Self> {
        match word {
            "train" | "training" | "trainval" => Some(Self::Train),
            "val" | "valid" | "validation" => Some(Self::Validation),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }

    /// Returns the split that the name of a file or folder mentions, as `seg_train`, `TrainSet` and
    /// `instances_val2017.json` do. A name such as `train_test_split` means no single split.
    pub(crate) fn in_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let of_word = |word: &str| {
            WORD_SUFFIXES.iter().find_map(|suffix| Self::of_word(word.strip_suffix(suffix)?))
        };
        let splits = name.split(|c: char| !c.is_alphabetic()).filter_map(of_word).collect_vec();

        match (splits.contains(&Self::Train), splits.contains(&Self::Test)) {
            (true, true) => None,
            (true, false) => Some(Self::Train),
            (false, _) => splits.first().copied(),
        }
    }

    /// Returns the split that is mentioned last in the part of a path that lies below `root`.
    pub(crate) fn in_path(path: &Path, root: &Path) -> Option<Self> {
        path.strip_prefix(root).unwrap_or(path).ancestors().find_map(Self::in_name)
    }

    /// Returns the split that the folders of a file mention. Any other file is for training.
    pub(crate) fn of_folders(file: &Path, root: &Path) -> Self {
        Self::in_path(&file.with_file_name(""), root).unwrap_or(Self::Train)
    }

    /// Returns the usual name of the split.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Validation => "val",
            Self::Test => "test",
        }
    }
}

/// The column that assigns each row to a split.
pub(crate) struct SplitColumn {
    pub index: usize,
    /// Under a title such as `is_valid`, this is the split that a true value stands for.
    flagged: Option<SplitKind>,
}

impl SplitColumn {
    /// `title` is in lower case.
    pub(crate) fn new(index: usize, title: &str) -> Self {
        let flagged = if title.contains("train") {
            Some(SplitKind::Train)
        } else if title.contains("val") {
            Some(SplitKind::Validation)
        } else {
            title.contains("test").then_some(SplitKind::Test)
        };
        Self { index, flagged }
    }

    /// Reads a cell that holds either the name of a split or a true or false value.
    pub(crate) fn parse(&self, cell: &str) -> Option<SplitKind> {
        if let Some(split) = SplitKind::named(cell) {
            return Some(split);
        }

        let flagged = self.flagged?;
        let other = if flagged == SplitKind::Train { SplitKind::Test } else { SplitKind::Train };
        Some(if plain_answer(cell)? { flagged } else { other })
    }
}
