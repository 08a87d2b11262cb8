//! An audit as text.

use std::fmt;

use super::templates::percent;
use explain_base::files::{printable, some_of};
use crate::{Audit, ClassSurroundings, DoubtedLabel, FoundMark, IgnoredMarkCheck, Surroundings};

const LISTED: usize = 10;

impl fmt::Display for Audit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut say = |line: String| writeln!(out, "{}", printable(&line));
        let advice =
            "Each may be a shortcut, or the very thing that makes its class, so look first.";
        let count = |kind: &str, count: usize| match (self.not_checked.get(kind), count) {
            (None, _) => count.to_string(),
            (Some(cause), 0) => format!("not checked ({cause})"),
            (Some(cause), _) => format!("{count}, and not checked in full ({cause})"),
        };
        let advice = if self.marks.is_empty() { "" } else { advice };
        say(format!("Candidates for a mark: {}. {advice}", count("marks", self.marks.len())))?;
        for mark @ FoundMark { id, class, gap, words, .. } in &self.marks {
            let [inside, outside] = [mark.share_in_class, mark.share_elsewhere].map(percent);
            say(format!(
                "  {id}  in {inside} of {class} and {outside} of the rest (gap {gap:.2})"
            ))?;
            say(format!("          {}", effect(mark.leaning, &mark.not_checked, class)))?;
            if mark.is_the_class {
                say(format!(
                    "          It looks like {class} itself, so it is probably no shortcut."
                ))?;
            }
            if !words.is_empty() {
                say(format!("          Seen there: {}.", words.join(", ")))?;
            }
            let ([x, y], image) =
                (mark.places[0].point.map(|share| 100.0 * share), &mark.images[0]);
            say(format!("          Clearest in {image}, {x:.0}% across and {y:.0}% down."))?;
        }
        for IgnoredMarkCheck { id, class, leaning, not_checked, .. } in &self.ignored {
            say(format!("  Ignored: {id} in {class}. {}", effect(*leaning, not_checked, class)))?;
        }
        say(String::new())?;
        let unchecked = format!("Surroundings: {}.", count("surroundings", 0));
        self.surroundings
            .as_ref()
            .map_or(vec![unchecked], Surroundings::in_words)
            .into_iter()
            .try_for_each(&mut say)?;
        self.surroundings
            .iter()
            .flat_map(|found| &found.against)
            .take(LISTED)
            .try_for_each(|image| say(format!("  Goes against them: {image}")))?;
        say(String::new())?;
        say(format!("Labels in doubt: {} of {}.", self.doubted().len(), self.labels.len()))?;
        for DoubtedLabel { score, image, label, suggested } in self.doubted().iter().take(LISTED) {
            say(format!("  {score:.2}  {image} is {label}, but looks like {suggested}"))?;
        }
        say(String::new())?;
        let (groups, crossing) = (count("copies", self.copies.len()), self.crossing_copies);
        say(format!(
            "Groups of near-copies: {groups}, of which across splits or classes: {crossing}."
        ))?;
        self.copies.iter().take(LISTED).try_for_each(|group| say(format!("  {}", some_of(group))))
    }
}

impl Surroundings {
    pub fn in_words(&self) -> Vec<String> {
        let ([accuracy, chance], images) = ([self.accuracy, self.chance].map(percent), self.images);
        let verb = if self.tell_the_class { "tell" } else { "say little of" };
        let mut lines = vec![format!(
            "The surroundings {verb} the class. With the subject painted over, {accuracy} of {images} training pictures get their label, and chance gives {chance}."
        )];
        for ClassSurroundings { class, words, share } in self.classes.iter().take(LISTED) {
            lines.push(format!(
                "What resembles {} goes with {class} in {:.0}% of its pictures.",
                words.join(" or "),
                100.0 * share
            ));
        }
        let leaning = match (self.leans, self.accuracy_against, self.accuracy_with) {
(Some(leans), Some(against), Some(with)) => format!(
"The model is right on {} of the {} test pictures that go against them, and on {} of the others. {}", percent(against), self.test_images_against, percent(with),
if leans { "So it leans on them." } else { "That does not show that it leans on them." }),
_ => "Whether the model leans on them is not known: that takes test pictures that go against them, and others.".into(),
};
        lines.extend(self.tell_the_class.then_some(leaning));
        lines
    }
}

fn effect(leaning: Option<f64>, not_checked: &Option<String>, class: &str) -> String {
    let cause = not_checked.as_deref().unwrap_or_default();
    leaning.map_or(format!("Its effect was not checked: {cause}."), |share| {
        format!("Pasted on other pictures, it turns {:.0}% of them into {class}.", 100.0 * share)
    })
}
