//! What a user can change about a run, and the config that comes of it.

use std::collections::BTreeMap;

use concept_dict::{comparison_key, is_denial};
use explain_base::{Error, Result};
use explain_model::{MarkBox, PatternName};
use serde::{Deserialize, Serialize};

use super::record::{LOST, Run};
use crate::config::{Config, TaughtConcept};

/// Changes to a run. They name things by text, so they keep their meaning when things are
/// renumbered.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Edits {
    /// Concepts to ban.
    pub exclude: Vec<String>,
    /// Concepts to add.
    pub add: Vec<String>,
    /// Names for patterns. Each is a pattern's number, a colon, and the name.
    pub names: Vec<String>,
    /// The ids of marks and traits to ignore, which the run's audit found.
    pub ignore: Vec<String>,
    /// Boxes round marks to ignore, which the audit missed.
    pub boxes: Vec<MarkBox>,
    /// Training pictures to give another class.
    pub relabel: Vec<Relabel>,
    /// Training pictures to leave out.
    pub leave_out: Vec<String>,
    /// Concepts to teach. Each replaces any that was taught in this way under the same name.
    pub teach: Vec<TaughtConcept>,
    /// Earlier fixes to take back, each in the words of [`Run::fixes`].
    pub undo: Vec<String>,
}

/// A picture's right class.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Relabel {
    /// A training picture.
    pub image: String,
    /// Its class. With several labels, "dog" gives that label, and "not dog" takes it away.
    pub label: String,
}

impl Edits {
    /// Whether the training pictures are needed to make sense of them.
    pub(super) fn concern_pictures(&self) -> bool {
        let about_marks = !self.ignore.is_empty() || !self.boxes.is_empty();
        about_marks || !self.relabel.is_empty() || !self.leave_out.is_empty()
    }

    /// The run's config, with those of the edits that need no pictures.
    pub(super) fn apply_to_concepts(&self, run: &Run) -> Result<Config> {
        let mut config = run.config.clone();
        config.source.is_overridden = true;
        self.undo_in(&mut config)?;
        self.check_words(run.model.words())?;

        // The list is read again, so that a user who has changed it is told, and is not ignored.
        let concepts = &mut config.concepts;
        concepts.copy.take_if(|copy| copy.of.exists());

        concepts.exclude.retain(|text| !is_among(text, &self.add));
        concepts.exclude.extend_from_slice(&self.exclude);
        concepts.add.extend_from_slice(&self.add);

        let retaught = Vec::from_iter(self.teach.iter().map(|concept| concept.text.clone()));
        concepts.taught.retain(|earlier| !is_among(&earlier.text, &retaught));
        concepts.taught.extend_from_slice(&self.teach);

        let named: BTreeMap<usize, PatternName> =
            self.names.iter().map(|line| pattern_name(line, run)).collect::<Result<_>>()?;
        for (&atom, name) in &named {
            forget_name(atom, run, &mut config.seen.names);
            config.seen.names.retain(|earlier| earlier.examples != name.examples);
        }
        config.seen.names.extend(named.into_values());
        Ok(config)
    }

    fn undo_in(&self, config: &mut Config) -> Result<()> {
        let asked = Vec::from_iter(self.undo.iter().map(|fix| fix.trim_end_matches(LOST)));
        let undone = config.take_fixes(|fix| asked.contains(&fix.as_str()));

        match asked.iter().find(|&asked| !undone.iter().any(|fix| fix == asked)) {
            Some(fix) => Err(Error::Config(format!(
                "this run has no fix \"{fix}\" to undo; remove that edit"
            ))),
            None => Ok(()),
        }
    }

    /// Fails unless each banned word is among the model's `words`, and no added one is.
    fn check_words(&self, words: &[String]) -> Result<()> {
        if let Some(text) = self.exclude.iter().find(|text| !is_among(text, words)) {
            return Err(Error::Config(format!(
                "\"{text}\" is not one of this run's concepts, so it cannot be banned; check its \
                 spelling"
            )));
        }
        if let Some(text) = self.add.iter().find(|text| is_among(text, words)) {
            return Err(Error::Config(format!("\"{text}\" is one of this run's concepts already")));
        }
        if let Some(text) = self.add.iter().find(|text| is_denial(text)) {
            return Err(Error::Config(format!(
                "\"{text}\" is a denial, which the encoder would find where the denied thing is; \
                 name what is there instead"
            )));
        }
        if self.add.iter().any(|text| text.trim().is_empty()) {
            return Err(Error::Config("a blank concept cannot be added".into()));
        }
        Ok(())
    }
}

fn is_among(text: &str, texts: &[String]) -> bool {
    let key = comparison_key(text);
    texts.iter().any(|other| comparison_key(other) == key)
}

/// Removes the name that a pattern has now. A refit may have given the pattern other examples, so
/// the name is found by its text. Of several with that text, the pattern shares most examples with
/// its own.
fn forget_name(atom: usize, run: &Run, names: &mut Vec<PatternName>) {
    let Some(current) = run.model.users_name(atom) else { return };
    let examples = &run.metrics.provenance.anchors[atom].images;
    let shared = |it: &PatternName| it.examples.iter().filter(|it| examples.contains(it)).count();

    let namesakes = (0..names.len()).filter(|&it| is_among(&names[it].name, &[current.into()]));
    if let Some(index) = namesakes.max_by_key(|&index| shared(&names[index])) {
        names.remove(index);
    }
}

/// Reads "NUMBER: NAME". It returns that pattern's atom, and the name tied to its example pictures.
fn pattern_name(line: &str, run: &Run) -> Result<(usize, PatternName)> {
    let unclear = || {
        Error::Config(format!(
            "\"{line}\" names no pattern; write its number, a colon, and the name"
        ))
    };

    let (number, name) = line.split_once(':').ok_or_else(unclear)?;
    let number = number.trim().parse().map_err(|_| unclear())?;
    if name.trim().is_empty() {
        return Err(unclear());
    }

    let atom = run.model.pattern_atom(number)?;
    let anchor = run.metrics.provenance.anchors.get(atom).ok_or_else(unclear)?;
    Ok((atom, PatternName { name: name.trim().into(), examples: anchor.images.clone() }))
}
