//! Everything that a user has changed about a run, as sentences by which a change can be undone.
//!
//! Such changes lie in three sections of the config: `[fixes]`, `[concepts]` and `[seen]`.

use super::keys::Config;

impl Config {
    /// Returns a sentence for each change that a user has made, such as "Leaves out cat/1.jpg".
    pub fn fixes_in_words(&self) -> Vec<String> {
        self.clone().take_fixes(|_| true)
    }

    /// Removes the changes whose sentences `is_picked` accepts, and returns those sentences.
    pub fn take_fixes(&mut self, is_picked: impl Fn(&String) -> bool) -> Vec<String> {
        let mut taken = Vec::new();
        let mut stays = |sentence: String| {
            if is_picked(&sentence) {
                taken.push(sentence);
                return false;
            }
            true
        };

        let Self { concepts, seen, fixes, .. } = self;
        fixes
            .ignore
            .retain(|mark| stays(format!("Ignores the mark {} of {}", mark.id, mark.class)));
        fixes
            .ignore_traits
            .retain(|it| stays(format!("Ignores the trait {} of {}", it.name, it.class)));

        concepts.exclude.retain(|text| stays(format!("Bans “{text}”")));
        concepts.add.retain(|text| stays(format!("Adds “{text}”")));
        concepts.taught.retain(|concept| {
            let pictures = concept.yes.len() + concept.no.len() + concept.boxes.len();
            stays(format!("Teaches “{}” from {pictures} pictures", concept.text))
        });
        seen.names.retain(|pattern| stays(format!("Names a pattern “{}”", pattern.name)));

        fixes.relabel.retain(|image, answers| {
            // With several labels, there is a line for each answer that is changed.
            stays(format!("Labels {image} as {}", answers.replace('\n', " and ")))
        });
        fixes.leave_out.retain(|image| stays(format!("Leaves out {image}")));

        taken
    }
}
