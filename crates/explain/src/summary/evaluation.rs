//! The summary of an evaluation, which tests a model that was trained before.

use explain_base::numbers::percent;
use explain_run::{ClassMetrics, Disagreement, RecallCheck, Run, Versus, Warnings};
use explain_web::verdict;

use super::layout::{self, NOT_MEASURED, Section, Table, percent_or_dash};

/// The most disagreements between two models that are listed. `--json` lists them all.
const MAX_LISTED_DISAGREEMENTS: usize = 20;

/// Gives the verdict, each class's measures, and the pictures on which another model disagrees.
pub(super) fn summary(run: &Run) -> String {
    let metrics = &run.metrics;
    let measures = &metrics.measures;

    layout::join(&[
        vec![format!("{}.", run.description)],
        verdict::verdict(metrics),
        each_class(run),
        unknown_labels(&metrics.warnings),
        measures.min_recall.iter().map(recall_check).collect(),
        measures.versus.as_ref().map(disagreements).unwrap_or_default(),
    ])
}

/// The table with a row for each class, or for each label of a multi-label model.
fn each_class(run: &Run) -> Section {
    let task = run.model.task();
    let all = &run.metrics.measures.classes;
    let classes: Vec<_> = task.named_classes().iter().filter_map(|&class| all.get(class)).collect();

    let title = if task.is_multi_label() { "label" } else { "class" };
    let mut table = Table::new(title, classes.iter().map(|class| class.name.clone()));

    table.add_column("pictures", classes.iter().map(|class| class.support.to_string()));
    if task.is_multi_label() {
        let figures = classes.iter().map(|class| percent_or_dash(class.average_precision));
        table.add_column("average precision", figures);
    }
    table.add_column("precision", classes.iter().map(|class| percent_or_dash(class.precision)));
    table.add_column("recall", classes.iter().map(|class| percent_or_dash(class.recall)));
    table.add_column("recall's 95% interval", classes.iter().copied().map(recall_interval));
    table.add_column("F1", classes.iter().map(|class| percent_or_dash(class.f1)));
    table.lines()
}

fn recall_interval(class: &ClassMetrics) -> String {
    match class.recall_interval {
        Some([low, high]) => format!("{} to {}", percent(low), percent(high)),
        None => NOT_MEASURED.into(),
    }
}

/// The table of the labels in the data that the model was never trained on.
fn unknown_labels(warnings: &Warnings) -> Section {
    let counts = &warnings.unknown_labels;
    if counts.is_empty() {
        return Section::new();
    }

    let mut table = Table::new("label that is unknown to the model", counts.keys().cloned());
    table.add_column("pictures", counts.values().map(usize::to_string));
    table.lines()
}

/// Says what one `--min-recall` cost in reviews, and whether it kept its promise.
fn recall_check(check: &RecallCheck) -> String {
    let RecallCheck { class, min_recall, .. } = check;

    let cost = format!(
        "--min-recall {class}={min_recall} marks {} of all the pictures for review.",
        percent(check.marked)
    );
    let result = match check.caught.map(percent) {
        Some(caught) => {
            format!(
                "Of the “{class}” pictures, {caught} are predicted as that class or are marked."
            )
        }
        None => format!("There is no “{class}” picture to measure the recall on."),
    };
    format!("{cost} {result}")
}

/// Lists the first pictures for which the two models predict differently.
fn disagreements(versus: &Versus) -> Section {
    let all = &versus.disagreements;
    if all.is_empty() {
        return Section::new();
    }

    let mut lines = vec![format!("The two models disagree on {} of the pictures:", all.len())];
    for disagreement in all.iter().take(MAX_LISTED_DISAGREEMENTS) {
        let Disagreement { image, label, prediction, other } = disagreement;
        lines.push(format!(
            "  {image} is labelled “{label}”. This model says “{prediction}”, and the other \
             “{other}”."
        ));
    }

    if all.len() > MAX_LISTED_DISAGREEMENTS {
        lines.push(format!("These are the first {MAX_LISTED_DISAGREEMENTS}. --json lists all."));
    }
    lines
}
