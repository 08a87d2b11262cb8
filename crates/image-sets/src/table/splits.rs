//! Reads the column that assigns each row of a table to a split.

use crate::spelling::class_key;
use crate::yes_no::plain_answer;

/// The split to which a table assigns a row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum SplitKind {
    Train,
    Validation,
    Test,
}

impl SplitKind {
    /// Returns the split that a name such as `val` or `Test set` stands for.
    pub(super) fn named(name: &str) -> Option<Self> {
        let key = class_key(name).replace([' ', '_', '-'], "");
        match key.strip_suffix("set").unwrap_or(&key) {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validation" => Some(Self::Validation),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }
}

/// The column that assigns each row to a split.
pub(super) struct SplitColumn {
    pub index: usize,
    /// Under a title such as `is_valid`, this is the split that a true value stands for.
    flagged: Option<SplitKind>,
}

impl SplitColumn {
    /// `title` is in lower case.
    pub(super) fn new(index: usize, title: &str) -> Self {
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
    pub(super) fn parse(&self, cell: &str) -> Option<SplitKind> {
        if let Some(split) = SplitKind::named(cell) {
            return Some(split);
        }

        let flagged = self.flagged?;
        let other = if flagged == SplitKind::Train { SplitKind::Test } else { SplitKind::Train };
        Some(if plain_answer(cell)? { flagged } else { other })
    }
}
