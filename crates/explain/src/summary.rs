//! An explanation and a run's summary, as text.

use std::fmt;

use itertools::Itertools;

use super::comparison::contenders;
use super::templates::{chance, percent, signed};
use super::verdict;
use crate::files::printable;
use crate::{
    ConceptContribution, ConceptQuality, Disagreement, Explanation, Metrics, RecallCheck, Run,
};

const BAR_CELLS: f32 = 20.0;
const LISTED_DISAGREEMENTS: usize = 20;

/// A concept's text, and the ninth of the picture in which it peaks.
fn with_location(ConceptContribution { text, point, .. }: &ConceptContribution) -> String {
    let ninths = [
        ["top left", "top", "top right"],
        ["left", "centre", "right"],
        ["bottom left", "bottom", "bottom right"],
    ];
    let third = |share: f32| ((3.0 * share) as usize).min(2);
    point.map_or(text.clone(), |[x, y]| format!("{text}, at the {}", ninths[third(y)][third(x)]))
}

/// The lines, with nothing in them that a terminal would obey.
fn joined(lines: &[String]) -> String {
    Vec::from_iter(lines.iter().map(|line| printable(line.trim_end()))).join("\n")
}

/// Bars to either side of zero, one per concept, and their sum.
impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.predictions.as_deref() {
            Some([]) => return write!(out, "{}: none of the labels", printable(&self.image)),
            Some(all) => return write!(out, "{}", all.iter().format("\n")),
            None => {}
        }
        let Self { image, prediction, label, .. } = self;
        let truth = label.iter().filter(|label| *label != prediction);
        let truth = String::from_iter(truth.map(|label| format!(", but it is {label}")));
        let mut lines =
            vec![format!("{image}: {prediction} ({}){truth}", chance(self.probability.into()))];
        let unlike = match &self.unfamiliar_because {
            Some(reason) => format!(
                "It is unlike all the training images: {reason}. Its probability is untested."
            ),
            None => "It is unlike all the training images, so this means little.".into(),
        };
        let [left, top, right, bottom] = self.edges.map(|edge| 100.0 * edge);
        let looked = format!(
            "It looked from {left:.0} to {right:.0}% across, and from {top:.0} to {bottom:.0}% down."
        );
        let remarks = [
            (self.edges != image_sets::WHOLE, looked.as_str()),
            (self.unfamiliar == Some(true), unlike.as_str()),
            (self.review == Some(true), "Marked for review."),
            (self.mostly_bias, "This is mostly the class's bias, so the picture had little say."),
        ];
        lines.extend(
            remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| format!("  {remark}")),
        );
        let concepts =
            self.concepts.iter().map(|concept| (concept.contribution, with_location(concept)));
        let rows = Vec::from_iter(concepts.chain([(self.bias, "(bias)".into())]));
        let largest =
            rows.iter().fold(f32::MIN_POSITIVE, |largest, (value, _)| value.abs().max(largest));
        let cells = |value: f32| (value / largest * BAR_CELLS).round() as usize;
        let [left, right] = [-1.0, 1.0]
            .map(|side| rows.iter().map(|(value, _)| cells(side * value)).max().unwrap_or(0));
        for (value, text) in rows {
            let (against, toward) = ("░".repeat(cells(-value)), "█".repeat(cells(value)));
            let value = signed(value.into(), 2);
            lines.push(format!("  {value:>7} {against:>left$}│{toward:<right$} {text}"));
        }
        write!(out, "{}\n  {:>7} in all: the logit", joined(&lines), signed(self.logit.into(), 2))
    }
}

impl Run {
    /// The accuracy beside its baselines, and one explanation. For an evaluation, each class's measures.
    pub fn summary(&self) -> String {
        let (Metrics { measures, warnings, provenance, .. }, mut lines) =
            (&self.metrics, vec![format!("{}.", self.description)]);
        if provenance.is_evaluation {
            return joined(
                &[lines, verdict::verdict(&self.metrics), evaluation(&self.metrics)].concat(),
            );
        }
        lines.extend(verdict::near(&self.metrics));
        lines.push(format!("Accuracy with {:.1} concepts an image:", measures.mean_concepts));
        lines.push(String::new());
        for row in contenders(self) {
            let precision =
                row.precision.map(|share| format!("   concept precision {}", percent(share)));
            let (accuracy, precision) = (percent(row.accuracy), precision.unwrap_or_default());
            lines.push(format!("  {accuracy:>6}  {:<34}{precision}", row.name));
        }

        lines.push(String::new());
        lines.push(verdict::balanced(&self.metrics));
        lines.extend(verdict::trust(&self.metrics));
        lines.extend(verdict::subject(&self.metrics));
        lines.push(verdict::words(&self.metrics));
        for ConceptQuality { text, auroc, precision, recall, used, .. } in
            measures.concept_quality.iter().take(LISTED_DISAGREEMENTS)
        {
            let ([precision, recall], auroc) = (
                [precision, recall].map(|share| share.map_or("–".into(), percent)),
                auroc.map_or("–".into(), |area| format!("{area:.2}")),
            );
            lines.push(format!(
                "  AUROC {auroc:>4}, precision {precision:>6}, recall {recall:>6}  {text}{}",
                if *used { "" } else { " (not used)" }
            ));
        }
        lines.extend(self.fixes().iter().map(|fix| format!("Fix: {fix}")));
        if let count @ 1.. = warnings.skipped.len() {
            lines.push(format!("Skipped as unreadable: {count}. metrics.json lists them."));
        }
        let shown = self
            .outcomes
            .iter()
            .find(|outcome| outcome.is_right() && !outcome.is_plain_no())
            .or(self.outcomes.first());
        joined(&lines) + &String::from_iter(shown.map(|outcome| format!("\n\n{}", outcome.why)))
    }
}

fn evaluation(Metrics { measures, warnings, .. }: &Metrics) -> Vec<String> {
    let mut lines =
        vec![String::new(), "  pictures  precision  recall    95% interval      F1  class".into()];
    for class in &measures.classes {
        let [precision, recall, f1] = [class.precision, class.recall, class.f1]
            .map(|share| share.map_or("–".into(), percent));
        let interval =
            class.recall_interval.map_or(String::new(), |ends| ends.map(percent).join("–"));
        let (support, name) = (class.support, &class.name);
        lines.push(format!(
            "  {support:>8}  {precision:>9}  {recall:>6}  {interval:>14}  {f1:>6}  {name}"
        ));
    }
    for (label, count) in &warnings.unknown_labels {
        lines.push(format!("  {count:>8}  {:>41}  {label}", "unknown to the model"));
    }
    for RecallCheck { class, min_recall, caught, marked, .. } in &measures.min_recall {
        let (caught, marked) = (caught.map_or("none".into(), percent), percent(*marked));
        lines.push(format!("For a recall of {min_recall} of {class}, {marked} of the pictures are marked, and {caught} of that class is predicted or marked."));
    }
    if let Some(all @ [_, ..]) = measures.versus.as_ref().map(|versus| &versus.disagreements[..]) {
        lines.push(String::new());
        lines.push(format!("The two disagree on {} (--json lists all):", all.len()));
        for Disagreement { image, label, prediction, other } in
            all.iter().take(LISTED_DISAGREEMENTS)
        {
            lines.push(format!("  {image}: {prediction} against {other}, and it is {label}"));
        }
    }
    lines
}
