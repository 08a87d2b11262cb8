//! An audit as text for the terminal.

use std::fmt;

use explain_base::files::{naming_some, printable, some_of};
use explain_base::numbers::percent;

use super::{Audit, Surroundings};
use crate::evaluation::Check;
use crate::marks::FoundMark;
use crate::origins::Origin;

/// The most entries that are shown of a long list. The audit's JSON has them all.
const MAX_LISTED: usize = 10;

/// The indentation of the details under a mark's first line.
const DETAIL_INDENT: &str = "          ";

impl fmt::Display for Audit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A finding about a source matters more than any mark, and a mere question matters less.
        let mut shortcuts = [self.mark_lines(), self.origin_lines()];
        if self.origins.iter().any(Origin::is_urgent) {
            shortcuts.reverse();
        }
        let [first, second] = shortcuts;

        let sections = [
            [vec!["The audit made these checks:".into()], Check::lines(&self.checks)].concat(),
            first,
            second,
            self.surroundings_lines(),
            self.label_lines(),
            self.copy_lines(),
            self.name_lines(),
        ];

        for (index, lines) in sections.iter().filter(|lines| !lines.is_empty()).enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            for line in lines {
                // The names of files and classes could hold a terminal's control characters.
                writeln!(out, "{}", printable(line))?;
            }
        }
        Ok(())
    }
}

impl Audit {
    /// Says how many findings of a `kind` there are, and why any pictures were not searched.
    fn count_in_words(&self, kind: &str, count: usize) -> String {
        match self.not_checked.get(kind) {
            None => count.to_string(),
            Some(cause) if count == 0 => format!("not checked ({cause})"),
            Some(cause) => format!("{count}, but only partly checked ({cause})"),
        }
    }

    /// Describes each class's clearest finding in full, and any others in a line each.
    fn origin_lines(&self) -> Vec<String> {
        if self.origins.is_empty() {
            return Vec::new();
        }

        let count = self.origins.len();
        let mut lines =
            vec![format!("Traits that tell a class without a look at its subject: {count}.")];
        for origins in Origin::by_class(&self.origins).into_iter().take(MAX_LISTED) {
            lines.extend(describe_origin(origins[0]));
            for origin in &origins[1..] {
                let accuracy = percent(origin.balanced_accuracy);
                let Origin { id, name, description, .. } = origin;
                lines.push(format!("  {id}  Also by {name} ({accuracy}): {description}."));
            }
        }
        lines
    }

    fn name_lines(&self) -> Vec<String> {
        self.name_groups.iter().map(|groups| format!("File names: {}", groups.in_words())).collect()
    }

    fn mark_lines(&self) -> Vec<String> {
        let count = self.count_in_words("marks", self.marks.len());
        let mut heading = format!("Possible marks, such as watermarks or frames: {count}.");
        if !self.marks.is_empty() {
            heading.push_str(
                " Each may be a shortcut or a real feature of its class, so look at its pictures \
                 before you ignore it.",
            );
        }

        let mut lines = vec![heading];
        for mark in &self.marks {
            lines.extend(describe_mark(mark));
        }
        for mark in &self.ignored {
            lines.push(format!("  Ignored: {}.", mark.retest().finding));
        }
        lines
    }

    fn surroundings_lines(&self) -> Vec<String> {
        let Some(surroundings) = &self.surroundings else { return Vec::new() };

        let mut lines = surroundings.in_words();
        for image in surroundings.against.iter().take(MAX_LISTED) {
            lines.push(format!("  Has another class's surroundings: {image}"));
        }
        lines
    }

    fn label_lines(&self) -> Vec<String> {
        let doubted = self.doubted();
        let mut lines =
            vec![format!("Labels that may be wrong: {} of {}.", doubted.len(), self.labels.len())];

        for doubt in doubted.iter().take(MAX_LISTED) {
            lines.push(format!(
                "  {:.2}  {} is labelled {}, but looks like {}",
                doubt.score, doubt.image, doubt.label, doubt.suggested
            ));
        }
        lines
    }

    fn copy_lines(&self) -> Vec<String> {
        let mut lines = vec![format!(
            "Groups of near-copies: {}. Those that span the training and test sets, or two \
             classes: {}.",
            self.count_in_words("copies", self.copies.len()),
            self.crossing_copies
        )];

        for group in self.copies.iter().take(MAX_LISTED) {
            lines.push(format!("  {}", some_of(group)));
        }
        lines
    }
}

/// Returns a line that names a mark, and indented lines with its details.
fn describe_mark(mark: &FoundMark) -> Vec<String> {
    let FoundMark { id, class, gap, .. } = mark;

    let mut details = vec![mark.effect()];
    if mark.is_the_class {
        details.push(format!("It looks like {class} itself, so it is probably not a shortcut."));
    }
    if !mark.words.is_empty() {
        details.push(format!("Words that describe it: {}.", mark.words.join(", ")));
    }
    if let (Some(image), Some(sighting)) = (mark.images.first(), mark.places.first()) {
        let [x, y] = sighting.point.map(|share| 100.0 * share);
        details.push(format!("Clearest in {image}, {x:.0}% across and {y:.0}% down."));
    }

    let mut lines = vec![format!(
        "  {id}  is in {} of the {class} pictures and {} of the others (similarity gap {gap:.2})",
        percent(mark.share_in_class),
        percent(mark.share_elsewhere)
    )];
    lines.extend(details.iter().map(|detail| format!("{DETAIL_INDENT}{detail}")));
    lines
}

/// Returns a line that states a finding, and indented lines with its details.
fn describe_origin(origin: &Origin) -> Vec<String> {
    let mut details = vec![origin.evidence(), origin.about_the_embedding(), origin.meaning()];
    details.extend(origin.remedy());
    details.extend(naming_some("Against it:", origin.against.iter().cloned()));

    let mut lines = vec![format!("  {}  {}", origin.id, origin.headline())];
    lines.extend(details.iter().map(|detail| format!("{DETAIL_INDENT}{detail}")));
    lines
}

impl Surroundings {
    /// Returns the findings as short paragraphs, for the terminal and the inspector.
    pub fn in_words(&self) -> Vec<String> {
        let verdict = if self.tell_the_class { "give away" } else { "say little about" };
        let mut lines = vec![format!(
            "The surroundings {verdict} the class. With the subject painted over, a classifier \
             gets {} of {} training pictures right, and always guessing the commonest class gets \
             {}.",
            percent(self.accuracy),
            self.images,
            percent(self.chance)
        )];

        for typical in self.classes.iter().take(MAX_LISTED) {
            lines.push(format!(
                "In {:.0}% of the {} pictures, the surroundings are typical of that class. They \
                 resemble {}.",
                100.0 * typical.share,
                typical.class,
                typical.words.join(" or ")
            ));
        }

        if self.tell_the_class {
            lines.push(self.describe_reliance());
        }
        lines
    }

    /// Says whether the model does worse on pictures whose surroundings are misleading.
    fn describe_reliance(&self) -> String {
        let unknown = "Whether the model relies on the surroundings is not known. That needs test \
                       pictures with their own class's surroundings, and some with another \
                       class's.";
        let measured =
            self.reliance.in_words("have another class's surroundings", "the surroundings");
        measured.unwrap_or(unknown.into())
    }
}
