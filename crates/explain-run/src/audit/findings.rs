//! The audit of one run, from its parts.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::labels::doubted_labels;
use super::{DoubtedLabel, Surroundings};
use crate::config::IgnoredMark;
use crate::dataset::{Dataset, Inputs};
use crate::evaluation::AuditSummary;
use crate::evaluation::warnings::naming_some;
use crate::marks::{
    FEWEST_PICTURES, FoundMark, IgnoredMarkCheck, MarkAudit, strongly_marked_classes,
};
use explain_numeric::{rng, select, stratified};
use crate::{Error, Result, Unusable};

/// A run's quick audit judges at most this many labels.
const QUICK_LABELS: usize = 50_000;

/// Candidates for shortcuts, wrong labels and leaks. Each list has its most telling entry first.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Audit {
    /// Things that many training pictures of one class show, and the others do not.
    pub marks: Vec<FoundMark>,
    /// What the pictures tell without their subject, if they have one.
    pub surroundings: Option<Surroundings>,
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
    /// Why a kind of finding, such as `marks` or `copies`, was not looked for, or not in all the pictures.
    pub not_checked: BTreeMap<String, String>,
}

impl Audit {
    pub fn new(marks: &MarkAudit, ignored: &[IgnoredMark]) -> Result<Self> {
        let (Inputs { dataset, subject, .. }, surroundings) =
            (marks.inputs, Surroundings::of(marks)?);
        let (copies, crossing_copies) = ranked(dataset.near_copies(marks.context)?, dataset);
        let mut not_checked = limits(dataset);
        let (marks, ignored) = match if dataset.labels.is_some() {
            Err(Unusable::NoMarks.into())
        } else {
            marks.find()
        } {
            Err(error @ Error::Unusable(Unusable::NoMarks)) => {
                not_checked.insert("marks".into(), error.to_string());
                Default::default()
            }
            found => (found?, marks.check(ignored)?),
        };
        let skipped =
            not_checked.iter().map(|(kind, cause)| format!("not checked for {kind}: {cause}"));
        let warnings =
            skipped.rev().chain(ignored.iter().filter_map(IgnoredMarkCheck::warning)).collect();
        let labels = doubted_labels(&dataset.train, &dataset.classes.names, subject.found.as_ref());
        if surroundings.is_none() {
            not_checked.insert(
                "surroundings".into(),
                "no subject is known to tell them from; --subject names one".into(),
            );
        }
        Ok(Self {
            marks,
            surroundings,
            labels,
            copies,
            crossing_copies,
            ignored,
            warnings,
            not_checked,
        })
    }

    /// The labels that are in doubt.
    pub fn doubted(&self) -> &[DoubtedLabel] {
        &self.labels[..self.labels.partition_point(|label| label.score > 0.0)]
    }
}

/// What this data does not let an audit check.
fn limits(Dataset { train, classes, .. }: &Dataset) -> BTreeMap<String, String> {
    let (sizes, mut limits) = (train.labels.iter().counts(), BTreeMap::new());
    let small = sizes
        .iter()
        .filter(|(_, size)| **size < FEWEST_PICTURES)
        .map(|(label, _)| classes.names[**label].clone());
    let cause = naming_some("these classes have too few pictures:", small.sorted());
    limits.extend(cause.map(|cause| ("marks".into(), cause)));
    if train.pictures.is_empty() {
        limits.insert(
            "copies".into(),
            "without the pictures, only equal embeddings can be found".into(),
        );
    }
    limits
}

/// What can be found with no further picture embedded.
pub fn summary(inputs @ Inputs { dataset, subject, .. }: &Inputs) -> Result<AuditSummary> {
    let (train, classes) = (&dataset.train, &dataset.classes.names);
    let find = || strongly_marked_classes(inputs);
    let marked =
        (train.signals.regions.is_some() && dataset.labels.is_none()).then(find).transpose()?;
    let judged = train.subset(&stratified(&train.labels, QUICK_LABELS, &mut rng(0, "audit")));
    let mut not_checked = limits(dataset);
    if marked.is_none() {
        not_checked.insert("marks".into(), "that takes regions, and one label a picture".into());
    }
    if subject.found.is_some() {
        not_checked.insert("surroundings".into(), "that takes another pass of the encoder".into());
    }
    if dataset.copies.is_none() {
        not_checked
            .entry("copies".into())
            .or_insert("the run is too large to search; explain audit does".into());
    }
    if judged.len() < train.len() {
        not_checked.insert("labels".into(), format!("only {QUICK_LABELS} were judged"));
    }
    Ok(AuditSummary {
        not_checked,
        marked_classes: marked.map(|marked| select(classes, &Vec::from_iter(marked))),
        doubted_labels: doubted_labels(&judged, classes, subject.found.as_ref())
            .partition_point(|label| label.score > 0.0),
        crossing_copies: dataset.copies.clone().map(|groups| ranked(groups, dataset).1),
    })
}

/// The groups of copies that lie across splits or classes come first. Also returns their number.
fn ranked(mut groups: Vec<Vec<String>>, dataset: &Dataset) -> (Vec<Vec<String>>, usize) {
    let homes = [&dataset.train, &dataset.test]
        .into_iter()
        .take(if dataset.folds.is_some() { 1 } else { 2 })
        .enumerate()
        .flat_map(|(side, split)| {
            split.names.iter().zip(
                split
                    .labels
                    .iter()
                    .map(move |label| (side, dataset.labels.is_none().then_some(label))),
            )
        });
    let homes = homes.into_group_map();
    let is_at_home =
        |group: &Vec<String>| group.iter().filter_map(|name| homes.get(name)).flatten().all_equal();
    groups.sort_by_cached_key(is_at_home);
    let crossing = groups.partition_point(|group| !is_at_home(group));
    (groups, crossing)
}
