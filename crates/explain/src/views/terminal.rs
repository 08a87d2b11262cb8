//! An explanation and a run's summary, as text.

use std::fmt::{self, Write};

use super::Findings;
use super::audit::fixes_in_words;
use super::comparison::contenders;
use super::templates::{chance, percent, signed};
use super::verdict;
use crate::files::text::printable;
use crate::{ConceptContribution, Explanation};

const BAR_CELLS: f32 = 20.0;

/// A concept's text, and the ninth of the picture in which it peaks.
fn with_place(ConceptContribution { text, point, .. }: &ConceptContribution) -> String {
    const PLACES: [[&str; 3]; 3] = [
        ["top left", "top", "top right"],
        ["left", "centre", "right"],
        ["bottom left", "bottom", "bottom right"],
    ];
    let third = |share: f32| ((3.0 * share) as usize).min(2);
    point.map_or(text.clone(), |[x, y]| format!("{text}, at the {}", PLACES[third(y)][third(x)]))
}

/// Bars to either side of zero, one per concept, and their sum.
impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}: {} ({})",
            printable(&self.image),
            printable(&self.prediction),
            chance(self.probability.into())
        )?;
        match &self.label {
            Some(label) if *label != self.prediction => {
                writeln!(out, ", but it is {}", printable(label))?
            }
            _ => writeln!(out)?,
        }
        match &self.unfamiliar_because {
            Some(reason) => writeln!(
                out,
                "  It is unlike all the training images: {}. Its probability is untested.",
                printable(reason)
            )?,
            None if self.unfamiliar == Some(true) => {
                writeln!(out, "  It is unlike all the training images, so this means little.")?
            }
            None => {}
        }
        if self.review == Some(true) {
            writeln!(out, "  Marked for review.")?;
        }
        if self.mostly_bias {
            writeln!(out, "  This is mostly the class's bias, so the picture has had little say.")?;
        }
        let concepts =
            self.concepts.iter().map(|concept| (concept.contribution, with_place(concept)));
        let rows: Vec<_> = concepts.chain([(self.bias, "(bias)".into())]).collect();
        let largest =
            rows.iter().fold(f32::MIN_POSITIVE, |largest, (value, _)| value.abs().max(largest));
        let cells = |value: f32| (value / largest * BAR_CELLS).round() as usize;
        let [left, right] = [-1.0, 1.0]
            .map(|side| rows.iter().map(|(value, _)| cells(side * value)).max().unwrap_or(0));
        for (value, text) in rows {
            let (against, toward) = ("░".repeat(cells(-value)), "█".repeat(cells(value)));
            writeln!(
                out,
                "  {:>7} {against:>left$}│{toward:<right$} {}",
                signed(value.into(), 2),
                printable(&text)
            )?;
        }
        write!(out, "  {:>7} in all: the logit", signed(self.logit.into(), 2))
    }
}

/// The accuracy beside its baselines, and one explanation.
pub(crate) fn summary(run: Findings) -> String {
    if run.metrics.is_evaluation {
        return evaluation(run);
    }
    let mut text = format!(
        "{}.\nAccuracy with {:.1} concepts an image:\n\n",
        run.description, run.metrics.mean_concepts
    );
    for row in contenders(run.model.codebook.settings.method, run.metrics) {
        let precision = row
            .precision
            .map_or(String::new(), |share| format!("   concept precision {}", percent(share)));
        let _ = writeln!(text, "  {:>6}  {:<34}{precision}", percent(row.accuracy), row.name);
    }
    let _ = writeln!(
        text,
        "\nWith every class counted equally, this model has {}.",
        percent(run.metrics.balanced_accuracy)
    );
    let _ = writeln!(text, "{}\n{}", verdict::accuracy(run.metrics), verdict::words(run.metrics));
    for fix in fixes_in_words(run.config) {
        let _ = writeln!(text, "Fix: {}", printable(&fix));
    }
    if let count @ 1.. = run.metrics.skipped.len() {
        let _ = writeln!(text, "Skipped as unreadable: {count}. metrics.json lists them.");
    }
    let right = run.tests.outcomes.iter().position(|outcome| outcome.is_right());
    if let Some(explanation) = run.tests.explanation(run.model, right.unwrap_or(0)) {
        let _ = write!(text, "\n{explanation}");
    }
    text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

fn evaluation(Findings { description, metrics, .. }: Findings) -> String {
    const LISTED_DISAGREEMENTS: usize = 20;
    let mut lines = vec![format!("{description}.")];
    lines.extend(verdict::verdict(metrics));
    lines.extend([
        String::new(),
        "  pictures  precision  recall    95% interval      F1  class".into(),
    ]);
    for class in &metrics.classes {
        let [precision, recall, f1] = [class.precision, class.recall, class.f1]
            .map(|share| share.map_or("–".into(), percent));
        let interval =
            class.recall_interval.map_or(String::new(), |ends| ends.map(percent).join("–"));
        lines.push(format!(
            "  {:>8}  {precision:>9}  {recall:>6}  {interval:>14}  {f1:>6}  {}",
            class.support, class.name
        ));
    }
    lines.extend(
        metrics
            .unknown_labels
            .iter()
            .map(|(label, count)| format!("  {count:>8}  {:>41}  {label}", "unknown to the model")),
    );
    if let Some(all) =
        metrics.versus.as_ref().map(|versus| &versus.disagreements).filter(|all| !all.is_empty())
    {
        lines.extend([
            String::new(),
            format!("The two disagree on {} (--json lists all):", all.len()),
        ]);
        lines.extend(all.iter().take(LISTED_DISAGREEMENTS).map(|own| {
            format!(
                "  {}: {} against {}, and it is {}",
                own.image, own.prediction, own.other, own.label
            )
        }));
    }
    Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n")
}
