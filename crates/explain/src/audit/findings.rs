//! The audit of one run, from its parts.

use itertools::Itertools;
use serde::Serialize;

use super::DoubtedLabel;
use super::labels::doubted_labels;
use crate::config::IgnoredMark;
use crate::dataset::{Dataset, Inputs};
use crate::evaluation::AuditSummary;
use crate::marks::{FoundMark, IgnoredMarkCheck, MarkAudit, strongly_marked_classes};
use crate::numeric::{rng, select, stratified};
use crate::{Error, Result, Unusable};

/// A run's quick audit judges at most this many labels.
const QUICK_LABELS: usize = 50_000;

/// Candidates for shortcuts, wrong labels and leaks. Each list has its most telling entry first.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Audit {
    /// Things that many training pictures of one class show, and the others do not.
    pub marks: Vec<FoundMark>,
    /// Every training picture, likeliest mistake first.
    pub labels: Vec<DoubtedLabel>,
    /// Groups of near-copies.
    pub copies: Vec<Vec<String>>,
    /// How many of those groups, from the first, lie across splits or classes.
    pub crossing_copies: usize,
    /// The marks that the run ignores.
    pub ignored: Vec<IgnoredMarkCheck>,
    /// What could not be looked at, and what a fix left undone.
    pub warnings: Vec<String>,
}

impl Audit {
    pub(crate) fn new(marks: &MarkAudit, ignored: &[IgnoredMark]) -> Result<Self> {
        let dataset = &marks.inputs.dataset;
        let (copies, crossing_copies) = ranked(dataset.near_copies(marks.context)?, dataset);
        let (marks, ignored, mut warnings) = match marks.find() {
            Err(error @ Error::Unusable(Unusable::NoMarks)) => {
                (Vec::new(), Vec::new(), vec![error.to_string()])
            }
            found => (found?, marks.check(ignored)?, Vec::new()),
        };
        warnings.extend(ignored.iter().filter_map(IgnoredMarkCheck::warning));
        let labels = doubted_labels(&dataset.train, &dataset.classes.names);
        Ok(Self { marks, labels, copies, crossing_copies, ignored, warnings })
    }

    /// The labels that are in doubt.
    pub(crate) fn doubted(&self) -> &[DoubtedLabel] {
        &self.labels[..self.labels.partition_point(|label| label.score > 0.0)]
    }
}

/// What can be found with no further picture embedded.
pub(crate) fn summary(Inputs { dataset, context, .. }: &Inputs) -> Result<AuditSummary> {
    let (train, classes) = (&dataset.train, &dataset.classes.names);
    let find = || strongly_marked_classes(train, context);
    let marked = train.signals.regions.is_some().then(find).transpose()?;
    let judged = train.subset(&stratified(&train.labels, QUICK_LABELS, &mut rng(0, "audit")));
    Ok(AuditSummary {
        marked_classes: marked.map(|marked| select(classes, &Vec::from_iter(marked))),
        doubted_labels: doubted_labels(&judged, classes).partition_point(|label| label.score > 0.0),
        crossing_copies: dataset.copies.clone().map(|groups| ranked(groups, dataset).1),
    })
}

/// The groups of copies that lie across splits or classes come first. Also returns their number.
fn ranked(mut groups: Vec<Vec<String>>, dataset: &Dataset) -> (Vec<Vec<String>>, usize) {
    let homes =
        [&dataset.train, &dataset.test].into_iter().enumerate().flat_map(|(side, split)| {
            split.names.iter().zip(split.labels.iter().map(move |label| (side, label)))
        });
    let homes = homes.into_group_map();
    let is_at_home =
        |group: &Vec<String>| group.iter().filter_map(|name| homes.get(name)).flatten().all_equal();
    groups.sort_by_cached_key(is_at_home);
    let crossing = groups.partition_point(|group| !is_at_home(group));
    (groups, crossing)
}
