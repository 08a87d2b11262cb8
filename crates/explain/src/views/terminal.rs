use std::fmt::{self, Write};

use super::{percent, signed};
use crate::{Explanation, Run};

const BAR_CELLS: f32 = 20.0;

/// `text` with its control characters escaped, so that a terminal shows them and does not obey them.
pub fn printable(text: &str) -> String {
    let is_command =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if is_command(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// Bars to either side of zero, one per concept, and their sum.
impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}: {} ({})",
            printable(&self.image),
            printable(&self.prediction),
            percent(self.probability.into())
        )?;
        match &self.label {
            Some(label) if *label != self.prediction => {
                writeln!(out, ", but it is {}", printable(label))?
            }
            _ => writeln!(out)?,
        }
        if self.unfamiliar == Some(true) {
            writeln!(out, "  It is unlike all the training images, so this means little.")?;
        }
        let concepts =
            self.concepts.iter().map(|concept| (concept.contribution, concept.text.as_str()));
        let rows: Vec<_> = concepts.chain([(self.bias, "(bias)")]).collect();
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
                printable(text)
            )?;
        }
        write!(out, "  {:>7} in all: the logit", signed(self.logit.into(), 2))
    }
}

impl Run {
    /// The accuracy beside its baselines, and one explanation.
    pub fn summary(&self) -> String {
        let mut text = format!(
            "{}.\nAccuracy with {:.1} concepts an image:\n\n",
            self.inputs.data.description, self.metrics.mean_concepts
        );
        for row in self.comparison(&self.metrics) {
            let precision = row
                .precision
                .map_or(String::new(), |share| format!("   concept precision {}", percent(share)));
            let _ = writeln!(text, "  {:>6}  {:<34}{precision}", percent(row.accuracy), row.name);
        }
        let _ = writeln!(
            text,
            "\nWith every class counted equally, this model has {}.",
            percent(self.metrics.balanced_accuracy)
        );
        if let count @ 1.. = self.metrics.skipped.len() {
            let _ = writeln!(text, "Skipped as unreadable: {count}. metrics.json lists them.");
        }
        let right = self.outcomes.iter().position(|outcome| outcome.is_right());
        if let Some(explanation) = self.explanation(right.unwrap_or(0)) {
            let _ = write!(text, "\n{explanation}");
        }
        text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
    }
}
