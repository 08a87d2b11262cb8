//! The summary of a run that trained a model.

use explain_base::numbers::percent;
use explain_model::{ConceptQuality, Explanation, SignQuality};
use explain_run::{Check, Metrics, Run};
use explain_web::{contenders, verdict};

use super::classes::each_class;
use super::layout::{self, NOT_MEASURED, Section, Table, percent_or_dash};

/// The most taught concepts that are listed. The report lists them all.
const MAX_LISTED_CONCEPTS: usize = 20;

/// The labels' table is left out if there are more labels than this.
const MAX_LISTED_LABELS: usize = 30;

/// What stands above the explanation that ends the summary.
const EXAMPLE_CAPTION: &str = "Here is the explanation of one test picture. Each bar is a \
                               concept's contribution to the prediction.";

/// Gives the accuracy beside the baselines', says how far to trust it, and shows one explanation.
pub(super) fn summary(run: &Run) -> String {
    let metrics = &run.metrics;

    let mut opening = vec![format!("{}.", run.description)];
    opening.extend(verdict::origins(metrics));
    opening.extend(verdict::near(metrics));

    let mut accuracy = verdict::trust(metrics);
    accuracy.push(verdict::balanced(metrics));

    let mut text = layout::join(&[
        opening,
        comparison(run),
        accuracy,
        each_label(run),
        about_explanations(run),
        signs(&metrics.measures.sign_quality),
        taught_concepts(&metrics.measures.concept_quality),
        audit(metrics),
        changes_to_the_data(run),
    ]);

    if let Some(why) = example(run) {
        text += &format!("\n\n{EXAMPLE_CAPTION}\n{why}");
    }
    text
}

/// The table of the model and its baselines.
fn comparison(run: &Run) -> Section {
    let rows = contenders(run);
    let mut table = Table::new("classifier", rows.iter().map(|row| row.name.clone()));

    if run.model.task().is_multi_label() {
        let figures = rows.iter().map(|row| percent_or_dash(row.mean_average_precision));
        table.add_column("mean average precision", figures);
        table.add_column("every label right", rows.iter().map(|row| percent(row.accuracy)));
    } else {
        table.add_column("accuracy", rows.iter().map(|row| percent(row.accuracy)));
    }

    let has_concept_precision = rows.iter().any(|row| row.precision.is_some());
    if has_concept_precision {
        let figures = rows.iter().map(|row| percent_or_dash(row.precision));
        table.add_column("concept precision", figures);
    }

    let mut lines = table.lines();
    lines.push(String::new());
    lines.push("Each row after the first is a baseline, which the report describes.".into());
    if has_concept_precision {
        lines.push(
            "Concept precision is the share of the explanations' words that your list expects in \
             the picture's true class."
                .into(),
        );
    }
    lines
}

/// The table of each label's measures, since one figure for all labels says little about any.
fn each_label(run: &Run) -> Section {
    let task = run.model.task();
    if !task.is_multi_label() {
        return Section::new();
    }
    if task.heads().len() > MAX_LISTED_LABELS {
        return vec!["metrics.json has each label's precision, recall and threshold.".into()];
    }
    each_class(run)
}

/// Says what the model looks at, and what its explanations are made of.
fn about_explanations(run: &Run) -> Section {
    let metrics = &run.metrics;
    let mean_concepts = metrics.measures.mean_concepts;

    let mut lines = Vec::from_iter(verdict::subject(metrics));
    let parts = if run.model.method().asks { "questions" } else { "concepts" };
    lines.push(format!("A prediction is made from {mean_concepts:.1} {parts} on average."));
    lines.push(verdict::words(metrics));
    lines.extend(verdict::class_synonyms(metrics));
    lines
}

/// The table of how well each sign is recognised, beside reciting its class's commonest value.
fn signs(all: &[SignQuality]) -> Section {
    if all.is_empty() {
        return Section::new();
    }

    let listed = &all[..all.len().min(MAX_LISTED_CONCEPTS)];
    let name = |sign: &SignQuality| match (sign.used, sign.guessed) {
        (false, _) => format!("{} (not used)", sign.sign),
        (true, true) => format!("{} (guessed from the class)", sign.sign),
        (true, false) => sign.sign.clone(),
    };

    let mut table = Table::new("sign", listed.iter().map(name));
    table.add_column("true", listed.iter().map(|sign| percent(sign.accuracy)));
    table.add_column("by reciting", listed.iter().map(|sign| percent(sign.recited_accuracy)));
    table.add_column("unusual", listed.iter().map(|sign| sign.unusual.to_string()));
    table.add_column("found", listed.iter().map(|sign| percent_or_dash(sign.unusual_found)));

    let mut lines = table.lines();
    if listed.len() < all.len() {
        lines.push(format!("  The report lists all {} signs.", all.len()));
    }
    lines
}

/// The table of how well each taught concept is recognised. A sign's values are left to the report.
fn taught_concepts(all: &[ConceptQuality]) -> Section {
    let all = Vec::from_iter(all.iter().filter(|concept| concept.sign.is_none()).cloned());
    if all.is_empty() {
        return Section::new();
    }

    let listed = &all[..all.len().min(MAX_LISTED_CONCEPTS)];
    let mut table = Table::new("taught concept", listed.iter().map(name_and_use));
    table.add_column("AUROC", listed.iter().map(auroc));
    table.add_column("precision", listed.iter().map(|it| percent_or_dash(it.precision)));
    table.add_column("recall", listed.iter().map(|it| percent_or_dash(it.recall)));

    let mut lines = table.lines();
    if listed.len() < all.len() {
        lines.push(format!("  The report lists all {} taught concepts.", all.len()));
    }
    lines
}

fn name_and_use(concept: &ConceptQuality) -> String {
    match (concept.used, concept.auroc) {
        (true, Some(_)) => concept.text.clone(),
        (true, None) => format!("{} (not graded yet)", concept.text),
        (false, _) => format!("{} (not used)", concept.text),
    }
}

fn auroc(concept: &ConceptQuality) -> String {
    concept.auroc.map_or(NOT_MEASURED.into(), |area| format!("{area:.2}"))
}

/// Lists the quick audit's checks.
fn audit(metrics: &Metrics) -> Section {
    match verdict::checks(metrics) {
        Ok(checks) => {
            let heading = "A quick audit made these checks, and explain audit shows what it found:";
            [vec![heading.into()], Check::lines(checks)].concat()
        }
        Err(cause) => vec![cause.into()],
    }
}

/// Lists the user's fixes, and counts the pictures that could not be read.
fn changes_to_the_data(run: &Run) -> Section {
    let mut lines: Section = run.fixes().iter().map(|fix| format!("Fix: {fix}")).collect();
    lines.extend(verdict::fixes_that_worked(&run.metrics));
    lines.extend(skipped(&run.metrics));
    lines
}

fn skipped(metrics: &Metrics) -> Option<String> {
    let count = metrics.warnings.skipped.len();
    (count > 0).then(|| format!("Skipped as unreadable: {count}. metrics.json lists those files."))
}

/// Picks the explanation to show, which is the first right answer that names a class or a label.
fn example(run: &Run) -> Option<&Explanation> {
    let typical = run.trials.answers().find(|answer| answer.is_right() && !answer.is_plain_no());
    let answer = typical.or_else(|| run.trials.answers().next())?;
    Some(answer.why)
}
