//! An audit, and a run's fixes, as text.

use std::fmt;

use super::templates::percent;
use crate::files::text::printable;
use crate::{Audit, Config};

const LISTED: usize = 10;

impl fmt::Display for Audit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![format!(
            "Candidates for a mark: {}. Each may be a shortcut, or the very thing that makes its class, so look first.",
            self.marks.len()
        )];
        for mark in &self.marks {
            let [inside, outside] = [mark.share_in_class, mark.share_elsewhere].map(percent);
            lines.push(format!(
                "  {}  in {inside} of {} and {outside} of the rest (gap {:.2})",
                mark.id, mark.class, mark.gap
            ));
            lines.extend(mark.leaning.map(|share| {
                format!(
                    "          Pasted on other pictures, it turns {:.0}% of them into {}.",
                    100.0 * share,
                    mark.class
                )
            }));
            lines.extend(
                (!mark.words.is_empty())
                    .then(|| format!("          Seen there: {}.", mark.words.join(", "))),
            );
            let [x, y] = mark.places[0].point.map(|share| 100.0 * share);
            lines.push(format!(
                "          Clearest in {}, {x:.0}% across and {y:.0}% down.",
                mark.images[0]
            ));
        }
        for mark in &self.ignored {
            let effect = mark.leaning.map_or("It could not be tried".into(), |share| {
                format!("Pasted on other pictures, it now turns {:.0}% of them", 100.0 * share)
            });
            lines.push(format!("  Ignored: {} in {}. {effect}.", mark.id, mark.class));
        }
        let doubted = self.labels.partition_point(|label| label.score > 0.0);
        lines.extend([
            String::new(),
            format!("Labels in doubt: {doubted} of {}.", self.labels.len()),
        ]);
        lines.extend(self.labels[..doubted.min(LISTED)].iter().map(|own| {
            format!(
                "  {:.2}  {} is {}, but looks like {}",
                own.score, own.image, own.label, own.suggested
            )
        }));
        lines.extend([
            String::new(),
            format!(
                "Groups of near-copies: {}, of which across splits or classes: {}.",
                self.copies.len(),
                self.crossing_copies
            ),
        ]);
        lines.extend(
            self.copies
                .iter()
                .take(LISTED)
                .map(|group| format!("  {}", crate::gather::some_of(group))),
        );
        write!(out, "{}", Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n"))
    }
}

/// A sentence for each thing that a user has changed about a run.
pub(crate) fn fixes_in_words(Config { concepts, seen, fixes, .. }: &Config) -> Vec<String> {
    let mut lines = Vec::from_iter(
        fixes.ignore.iter().map(|mark| format!("Ignores the mark {} of {}", mark.id, mark.class)),
    );
    lines.extend(concepts.exclude.iter().map(|text| format!("Bans “{text}”")));
    lines.extend(concepts.add.iter().map(|text| format!("Adds “{text}”")));
    lines.extend(seen.names.iter().map(|pattern| format!("Names a pattern “{}”", pattern.name)));
    lines.extend(fixes.relabel.iter().map(|(image, class)| format!("Labels {image} as {class}")));
    lines.extend(fixes.leave_out.iter().map(|image| format!("Leaves out {image}")));
    lines
}
