//! Puts the parts of an audit together.

use std::collections::{BTreeMap, HashMap};

use explain_base::files::naming_some;
use explain_base::{Error, Result, Unusable};
use explain_numeric::{rng, select, stratified};
use itertools::Itertools;
use serde::Serialize;

use super::checks::{self, Limits};
use super::labels::{DoubtedLabel, doubted_labels};
use super::origins::find_origins;
use super::retests;
use super::surroundings::Surroundings;
use crate::dataset::{Dataset, NameGroups};
use crate::evaluation::{AuditSummary, Check};
use crate::marks::{FoundMark, IgnoredMarkCheck, MARKS, MarkAudit, strongly_marked_classes};
use crate::origins::Origin;

/// The quick audit that every run makes judges the labels of at most this many pictures.
const MAX_QUICKLY_JUDGED: usize = 50_000;

/// Possible shortcuts, wrong labels and leaks. Each list has its most telling entry first.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Audit {
    /// Each check, with whether it found something, found nothing, or could not be made.
    pub checks: Vec<Check>,
    /// The classes that can be told by a trait which should say nothing, such as their files' size.
    pub origins: Vec<Origin>,
    /// Things that many training pictures of one class show, and the others do not.
    pub marks: Vec<FoundMark>,
    /// What the pictures tell without their subject, if they have one.
    pub surroundings: Option<Surroundings>,
    /// Every training label, likeliest mistake first.
    pub labels: Vec<DoubtedLabel>,
    /// The groups of near-copies.
    pub copies: Vec<Vec<String>>,
    /// How many of those groups, from the first, span two splits or two classes.
    pub crossing_copies: usize,
    /// The groups that the files' names suggest, if the run has no groups of its own.
    pub name_groups: Option<NameGroups>,
    /// The marks that the run ignores, and whether that worked.
    pub ignored: Vec<IgnoredMarkCheck>,
    /// What could not be looked at, and what a fix left undone.
    pub warnings: Vec<String>,
    /// For each kind of finding that was not looked for in all the pictures, such as `marks` or
    /// `copies`, the reason.
    pub not_checked: BTreeMap<String, String>,
}

impl Audit {
    pub(crate) fn new(run: &MarkAudit) -> Result<Self> {
        let dataset = &run.inputs.fixed;
        let mut audit = Self { not_checked: limits_of(dataset), ..Self::default() };

        audit.surroundings = Surroundings::of(run)?;
        audit.labels = doubted_labels(run.prepared, &(0..dataset.train.len()).collect_vec());
        audit.copies = dataset.near_copies(&run.inputs.context)?;
        audit.crossing_copies = put_crossing_first(&mut audit.copies, dataset);

        match run.find() {
            Ok(marks) => {
                audit.marks = marks;
                audit.ignored = run.check_ignored()?;
            }
            Err(error @ Error::Unusable(Unusable::NoMarks)) => {
                audit.not_checked.insert("marks".into(), error.to_string());
            }
            Err(error) => return Err(error),
        }

        for (kind, cause) in audit.not_checked.iter().rev() {
            audit.warnings.push(format!("not checked for {kind}: {cause}"));
        }
        audit.warnings.extend(audit.ignored.iter().filter_map(IgnoredMarkCheck::warning));

        let origins = find_origins(run)?;
        let failed = retests::of_traits(run, &origins.found).into_iter();
        audit.warnings.extend(failed.filter(|it| it.worked != Some(true)).map(|it| it.finding));

        // Many datasets have no subject, so this is recorded but is no warning.
        if audit.surroundings.is_none() {
            let cause = match run.prepared.subject.found {
                Some(_) => "the subject was not found in the pictures".into(),
                None => without_a_subject(run),
            };
            audit.not_checked.insert("surroundings".into(), cause);
        }

        let (names_check, name_groups) = checks::of_names(run.inputs);
        let limits = &audit.not_checked;
        let mut all = Vec::from(checks::of_origins(&origins));
        all.extend(checks::of_surroundings(audit.surroundings.as_ref(), &origins, limits));
        all.push(checks::of_marks(&audit.marks, limits));
        all.push(checks::of_labels(audit.doubted().len(), dataset.is_train_chosen, limits));
        all.push(checks::of_copies(audit.crossing_copies, limits));
        all.push(names_check);
        Ok(Self { checks: all, origins: origins.found, name_groups, ..audit })
    }

    /// The labels that are in doubt.
    pub fn doubted(&self) -> &[DoubtedLabel] {
        &self.labels[..count_doubted(&self.labels)]
    }
}

/// The quick audit: all that can be found without embedding another picture.
pub(crate) fn summary(run: &MarkAudit) -> Result<AuditSummary> {
    let MarkAudit { inputs, prepared, .. } = run;
    let dataset = &inputs.fixed;
    let train = prepared.examples();
    let mut not_checked = limits_of(dataset);

    let mut marked_classes = None;
    if train.signals.regions.is_some() {
        let marked = strongly_marked_classes(train, &inputs.recipe, &inputs.context)?;
        marked_classes = Some(select(dataset.task().classes(), &Vec::from_iter(marked)));
    } else if train.pictures.is_empty() {
        not_checked.insert("marks".into(), Error::from(Unusable::NoMarks).to_string());
    } else {
        not_checked.insert(
            "marks".into(),
            "only explain audit embeds the pictures' regions for this method".into(),
        );
    }

    let cause = match prepared.subject.found {
        Some(_) => "only explain audit paints over the subject".into(),
        None => without_a_subject(run),
    };
    not_checked.insert("surroundings".into(), cause);

    let copies = dataset.copies.clone();
    if copies.is_none() {
        let cause = "the run is too large to search; explain audit does";
        not_checked.entry("copies".into()).or_insert(cause.into());
    }

    let judged = stratified(&train.truth.strata(), MAX_QUICKLY_JUDGED, &mut rng(0, "audit"));
    if judged.len() < train.len() {
        not_checked
            .insert("labels".into(), format!("only {MAX_QUICKLY_JUDGED} labels were judged"));
    }

    let origins = find_origins(run)?;
    let doubted_labels = count_doubted(&doubted_labels(prepared, &judged));
    let crossing_copies = copies.map(|mut copies| put_crossing_first(&mut copies, dataset));
    let (names_check, name_groups) = checks::of_names(inputs);

    let mut all = Vec::from(checks::of_origins(&origins));
    all.extend(checks::of_surroundings(None, &origins, &not_checked));
    all.push(checks::of_strong_marks(marked_classes.as_deref(), &not_checked));
    all.push(checks::of_labels(doubted_labels, dataset.is_train_chosen, &not_checked));
    all.push(checks::of_copies(crossing_copies.unwrap_or(0), &not_checked));
    all.push(names_check);

    Ok(AuditSummary {
        checks: all,
        origins: origins.found,
        marked_classes,
        doubted_labels,
        crossing_copies,
        name_groups,
        not_checked,
    })
}

/// Says that there is no subject, and how to name one if that is possible in this run.
fn without_a_subject(run: &MarkAudit) -> String {
    let recipe = &run.inputs.recipe;
    let can_find_one = recipe.may_crop && recipe.calibration.is_some();
    let advice = if can_find_one { "; explain audit --subject WORDS names one" } else { "" };
    format!("the run has no subject{advice}")
}

fn count_doubted(ranked: &[DoubtedLabel]) -> usize {
    ranked.partition_point(|label| label.score > 0.0)
}

/// What this data does not let an audit check, and why.
fn limits_of(dataset: &Dataset) -> Limits {
    let mut limits = BTreeMap::new();

    let task = dataset.task();
    let sizes = dataset.train.truth.class_sizes();
    let small =
        task.named_classes().into_iter().filter(|&class| sizes[class] < MARKS.min_class_size);
    let small = small.map(|class| task.classes()[class].clone()).sorted();
    if let Some(cause) = naming_some("these classes have too few pictures:", small) {
        limits.insert("marks".into(), cause);
    }

    if dataset.train.pictures.is_empty() {
        let cause = "without the pictures, only equal embeddings can be found";
        limits.insert("copies".into(), cause.into());
    }
    limits
}

/// Moves the groups of copies that span two splits or two classes to the front, and counts them.
fn put_crossing_first(copies: &mut [Vec<String>], dataset: &Dataset) -> usize {
    // In a cross-validation, the test pictures are the training pictures again.
    let split_count = if dataset.folds.is_some() { 1 } else { 2 };

    let mut homes: HashMap<&String, Vec<_>> = HashMap::new();
    for (side, split) in [&dataset.train, &dataset.test].into_iter().take(split_count).enumerate() {
        for (row, name) in split.names.iter().enumerate() {
            homes.entry(name).or_default().push((side, split.truth.classes(row)));
        }
    }

    let has_one_home =
        |names: &Vec<String>| names.iter().filter_map(|name| homes.get(name)).flatten().all_equal();
    copies.sort_by_cached_key(has_one_home);
    copies.partition_point(|names| !has_one_home(names))
}
