//! What a run records of its quick audit, and of whether its fixes worked.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::dataset::NameGroups;
use crate::origins::Origin;

/// What the quick audit of a run found. It embeds no further pictures, unlike `explain audit`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AuditSummary {
    /// Each check, with its result. Runs of earlier releases recorded none.
    #[serde(default)]
    pub checks: Vec<Check>,
    /// The classes that a blind baseline can tell, clearest first.
    #[serde(default)]
    pub origins: Vec<Origin>,
    /// The classes that clearly seem to have a mark, such as a watermark. It is absent if the run
    /// has no regions to search.
    pub marked_classes: Option<Vec<String>>,
    /// The number of training labels that a classifier disagrees with when it has not seen them.
    pub doubted_labels: usize,
    /// The number of groups of near-copies that span the training and test sets, or two classes. It
    /// is absent if copies were not searched for.
    pub crossing_copies: Option<usize>,
    /// The groups that the files' names suggest, if the run has no groups of its own.
    #[serde(default)]
    pub name_groups: Option<NameGroups>,
    /// Why a kind of finding, such as `marks` or `copies`, was not searched for in every picture.
    #[serde(default)]
    pub not_checked: BTreeMap<String, String>,
}

/// One thing that an audit looks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Check {
    /// What it looks at, such as `files` or `marks`.
    #[serde(rename = "check")]
    pub name: String,
    /// Whether it found anything.
    pub result: CheckResult,
    /// What it found, or what exactly it tried, or why it could not look.
    pub detail: String,
}

/// The result of a check.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckResult {
    /// It found something for a person to look at.
    Found,
    /// It looked, and found nothing.
    NotFound,
    /// It did not look, or not well enough to rule anything out.
    NotChecked,
}

impl fmt::Display for CheckResult {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Found => "found",
            Self::NotFound => "not found",
            Self::NotChecked => "not checked",
        })
    }
}

impl Check {
    /// Writes checks as the lines of a table for a terminal.
    pub fn lines(checks: &[Self]) -> Vec<String> {
        let width = checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
        let line = |it: &Self| format!("  {:11}  {:width$}  {}", it.result, it.name, it.detail);
        checks.iter().map(line).collect()
    }
}

/// The result of testing a model again for a mark or a trait that it is meant to ignore.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Retest {
    /// The id that the audit gave the mark or the trait.
    pub id: String,
    /// Whether the model no longer leans on it. It is absent if that could not be tested.
    pub worked: Option<bool>,
    /// What was measured, in a sentence that starts in lower case and has no full stop.
    pub finding: String,
}
