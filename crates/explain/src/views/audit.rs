//! An audit as text.

use std::fmt;

use super::templates::percent;
use crate::files::{printable, some_of};
use crate::{Audit, DoubtedLabel, FoundMark, IgnoredMarkCheck};

const LISTED: usize = 10;

impl fmt::Display for Audit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut say = |line: String| writeln!(out, "{}", printable(&line));
        let advice =
            "Each may be a shortcut, or the very thing that makes its class, so look first.";
        say(format!("Candidates for a mark: {}. {advice}", self.marks.len()))?;
        for mark @ FoundMark { id, class, gap, words, .. } in &self.marks {
            let [inside, outside] = [mark.share_in_class, mark.share_elsewhere].map(percent);
            say(format!(
                "  {id}  in {inside} of {class} and {outside} of the rest (gap {gap:.2})"
            ))?;
            say(format!("          {}", effect(mark.leaning, class)))?;
            if !words.is_empty() {
                say(format!("          Seen there: {}.", words.join(", ")))?;
            }
            let ([x, y], image) =
                (mark.places[0].point.map(|share| 100.0 * share), &mark.images[0]);
            say(format!("          Clearest in {image}, {x:.0}% across and {y:.0}% down."))?;
        }
        for IgnoredMarkCheck { id, class, leaning, .. } in &self.ignored {
            say(format!("  Ignored: {id} in {class}. {}", effect(*leaning, class)))?;
        }
        say(String::new())?;
        say(format!("Labels in doubt: {} of {}.", self.doubted().len(), self.labels.len()))?;
        for DoubtedLabel { score, image, label, suggested } in self.doubted().iter().take(LISTED) {
            say(format!("  {score:.2}  {image} is {label}, but looks like {suggested}"))?;
        }
        say(String::new())?;
        let (groups, crossing) = (self.copies.len(), self.crossing_copies);
        say(format!(
            "Groups of near-copies: {groups}, of which across splits or classes: {crossing}."
        ))?;
        self.copies.iter().take(LISTED).try_for_each(|group| say(format!("  {}", some_of(group))))
    }
}

fn effect(leaning: Option<f64>, class: &str) -> String {
    leaning.map_or("It could not be tried.".into(), |share| {
        format!("Pasted on other pictures, it turns {:.0}% of them into {class}.", 100.0 * share)
    })
}
