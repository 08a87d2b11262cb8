//! An explanation as text for a terminal: a bar for each concept, and their sum.

use std::fmt;

use explain_base::files::{printable, printable_lines};
use explain_base::numbers::{chance, signed};
use explain_numeric::best_of;
use image_sets::WHOLE;
use itertools::Itertools;

use crate::explanation::{ConceptContribution, ConceptKind, Explanation};

/// The width of the longest bar, in characters.
const LONGEST_BAR: f32 = 20.0;

/// After each answer of a chain, this many classes are named.
const SHOWN_LEADERS: usize = 2;

/// The names of a picture's ninths, row by row.
const NINTHS: [[&str; 3]; 3] = [
    ["top left", "top", "top right"],
    ["left", "centre", "right"],
    ["bottom left", "bottom", "bottom right"],
];

/// Draws each concept's contribution as a bar, to the right if it favours the prediction.
impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.predictions.as_deref() {
            Some([]) => return write!(out, "{}: none of the labels", printable(&self.image)),
            Some(labels) => return write!(out, "{}", labels.iter().format("\n")),
            None => {}
        }

        let mut lines = opening(self);
        lines.extend(bars(self));
        lines.push(format!("  {:>7} total (the logit)", signed(self.logit.into(), 2)));
        out.write_str(&printable_lines(&lines))
    }
}

impl Explanation {
    /// Returns the prediction and the reasons to distrust it, without any concept.
    pub fn brief(&self) -> String {
        match self.predictions.as_deref() {
            Some([]) => self.to_string(),
            Some(labels) => labels.iter().map(Self::brief).join("\n"),
            None => printable_lines(&opening(self)),
        }
    }
}

/// The lines that come before the bars.
fn opening(why: &Explanation) -> Vec<String> {
    let mut lines = vec![headline(why)];
    lines.extend(remarks(why).into_iter().map(|remark| format!("  {remark}")));
    lines
}

fn headline(why: &Explanation) -> String {
    let mut line =
        format!("{}: {} ({})", why.image, why.prediction, chance(why.probability.into()));
    if let Some(label) = &why.label
        && *label != why.prediction
    {
        line += &format!(", but it is {label}");
    }
    line
}

/// What a reader should know before they trust the bars.
fn remarks(why: &Explanation) -> Vec<String> {
    let mut remarks = Vec::new();

    if why.edges != WHOLE {
        let [left, top, right, bottom] = why.edges.map(|edge| 100.0 * edge);
        remarks.push(format!(
            "The picture was cropped to {left:.0}–{right:.0}% of its width and \
             {top:.0}–{bottom:.0}% of its height."
        ));
    }
    if why.unfamiliar == Some(true) {
        remarks.push(match &why.unfamiliar_because {
            Some(reason) => format!(
                "The picture is unlike all the training images: {reason}. Its probability is \
                 untested."
            ),
            None => "The picture is unlike all the training images, so expect errors.".into(),
        });
    }
    if why.review == Some(true) {
        remarks.push("Marked for review.".into());
    }
    remarks.extend(why.threshold_note());
    if why.mostly_bias {
        remarks.push("This is mostly the class's bias, so the picture had little say.".into());
    }
    remarks
}

/// A line for each concept, and one for the bias.
fn bars(why: &Explanation) -> Vec<String> {
    let row = |concept: &ConceptContribution| {
        (concept.contribution, caption(concept) + &check(concept) + &standing(concept))
    };
    let mut rows = why.concepts.iter().map(row).collect_vec();

    // A chain is read from the top, and starts from the bias.
    let place_of_bias = if why.is_chain() { 0 } else { rows.len() };
    rows.insert(place_of_bias, (why.bias, "(bias)".into()));

    let values = || rows.iter().map(|&(value, _)| value);
    let largest = values().fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    // A negative value has no length, so each bar is drawn on one side only.
    let length = |value: f32| (value / largest * LONGEST_BAR).round() as usize;
    let left_width = values().map(|value| length(-value)).max().unwrap_or(0);
    let right_width = values().map(length).max().unwrap_or(0);

    let line = |(value, caption): &(f32, String)| {
        let against = "░".repeat(length(-value));
        let toward = "█".repeat(length(*value));
        let number = signed(f64::from(*value), 2);
        format!("  {number:>7} {against:>left_width$}│{toward:<right_width$} {caption}")
    };
    rows.iter().map(line).collect()
}

/// What happened when the word was painted over, if that was checked.
fn check(concept: &ConceptContribution) -> String {
    let Some(fall) = concept.fall else { return String::new() };

    let verb = if fall < 0.0 { "rises" } else { "falls" };
    let verdict = if concept.is_earned() == Some(true) { "" } else { ": not earned" };
    format!(" (painted over, the score {verb} by {:.2}{verdict})", fall.abs())
}

/// For an answer, what its question was worth, and the likeliest classes once it is known.
fn standing(concept: &ConceptContribution) -> String {
    if concept.probabilities.is_empty() {
        return String::new();
    }

    let by_probability = concept.probabilities.iter().map(|class| (class.probability, class));
    let leaders = best_of(by_probability.collect(), SHOWN_LEADERS);
    let mut named =
        leaders.iter().map(|it| format!("{} {}", it.class, chance(it.probability.into())));
    format!(" [{:.2} bits] → {}", concept.bits, named.join(", "))
}

/// A concept's text, with the ninth of the picture in which its map peaks.
fn caption(concept: &ConceptContribution) -> String {
    let Some([x, y]) = concept.point else { return concept.caption() };
    if concept.kind == ConceptKind::Whole {
        return concept.caption();
    }

    let third = |share: f32| ((3.0 * share) as usize).min(2);
    format!("{}, at the {}", concept.caption(), NINTHS[third(y)][third(x)])
}
