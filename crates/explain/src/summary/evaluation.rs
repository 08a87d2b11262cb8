//! The summary of an evaluation, which tests a model that was trained before.

use explain_base::numbers::percent;
use explain_run::{Coverage, Disagreement, Measures, RecallCheck, Run, Versus, Warnings};
use explain_web::verdict;

use super::classes::each_class;
use super::layout::{self, Section, Table};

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
        promises(measures),
        measures.versus.as_ref().map(disagreements).unwrap_or_default(),
    ])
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

/// Says how each promise that the user asked for did on these pictures.
fn promises(measures: &Measures) -> Section {
    let mut lines = Vec::from_iter(measures.max_error.as_ref().map(error_check));
    lines.extend(measures.min_recall.iter().map(recall_check));

    if let Some((rate, flagged)) = measures.false_alarms.zip(measures.unfamiliar) {
        let flagged = percent(flagged);
        lines.push(format!("--false-alarms {rate} flags {flagged} of the pictures as unfamiliar."));
    }
    lines
}

/// Says what `--max-error` cost in reviews, and whether it kept its promise.
fn error_check(check: &Coverage) -> String {
    let rate = check.max_error;
    let marked = percent(1.0 - check.coverage);

    let mut text = format!("--max-error {rate} marks {marked} of the pictures for review.");
    if let Some(error) = check.error {
        text += &format!(" Of the others, {} are wrong.", percent(error));
    }
    text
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
