//! What a user can change about a run, and the config that comes of it.

use concept_dict::comparison_key;
use serde::{Deserialize, Serialize};

use super::Run;
use super::record::LOST;
use explain_model::PatternName;
use crate::{Config, Error, MarkBox, Result, TaughtConcept};

/// Changes to a run. They name things by text, so that they mean the same whatever is renumbered.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Edits {
    /// Concepts to ban.
    pub exclude: Vec<String>,
    /// Concepts to add.
    pub add: Vec<String>,
    /// Each is a pattern's number, a colon, and a name for it.
    pub names: Vec<String>,
    /// The ids of marks that the run's audit found.
    pub ignore: Vec<String>,
    /// Marks that it missed.
    pub boxes: Vec<MarkBox>,
    /// Training pictures to give another class.
    pub relabel: Vec<Relabel>,
    /// Training pictures to leave out.
    pub leave_out: Vec<String>,
    /// Concepts to teach. Each replaces any that was taught so under its name.
    pub teach: Vec<TaughtConcept>,
    /// Fixes of the run to take back, each as the run words it.
    pub undo: Vec<String>,
}

/// A picture's right class.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Relabel {
    /// A training picture.
    pub image: String,
    /// Its class.
    pub label: String,
}

impl Edits {
    /// Whether the training pictures are needed to make sense of them.
    pub(super) fn concern_pictures(&self) -> bool {
        !(self.ignore.is_empty()
            && self.boxes.is_empty()
            && self.relabel.is_empty()
            && self.leave_out.is_empty())
    }

    /// The run's config with the edits to its concepts and patterns.
    pub(super) fn on_concepts(&self, run: &Run) -> Result<Config> {
        let (mut config, model) = (run.config.clone(), &run.model);
        let undone = config
            .take_fixes(|fix| self.undo.iter().any(|asked| asked.trim_end_matches(LOST) == fix));
        if let Some(fix) = self
            .undo
            .iter()
            .find(|fix| !undone.iter().any(|undone| undone == fix.trim_end_matches(LOST)))
        {
            return Err(Error::Config(format!(
                "this run has no fix \"{fix}\" to undo; remove that edit"
            )));
        }
        let is_among = |text: &str, texts: &[String]| {
            texts.iter().any(|other| comparison_key(other) == comparison_key(text))
        };
        if let Some(text) = self.exclude.iter().find(|text| !is_among(text, model.words())) {
            return Err(Error::Config(format!(
                "\"{text}\" is not one of this run's concepts, so it cannot be banned; check its spelling"
            )));
        }
        if let Some(text) = self.add.iter().find(|text| is_among(text, model.words())) {
            return Err(Error::Config(format!("\"{text}\" is one of this run's concepts already")));
        }
        if self.add.iter().any(|text| text.trim().is_empty()) {
            return Err(Error::Config("a blank concept cannot be added".into()));
        }
        // The list is read again, so that a user who has changed it is told and not ignored.
        config.concepts.copy.take_if(|copy| copy.of.exists());
        config.concepts.exclude.retain(|text| !is_among(text, &self.add));
        config.concepts.exclude.extend_from_slice(&self.exclude);
        config.concepts.add.extend_from_slice(&self.add);
        config.concepts.taught.retain(|earlier| {
            self.teach.iter().all(|new| comparison_key(&new.text) != comparison_key(&earlier.text))
        });
        config.concepts.taught.extend_from_slice(&self.teach);
        for line in &self.names {
            let named = pattern_name(line, run)?;
            config.seen.names.retain(|earlier| earlier.examples != named.examples);
            config.seen.names.push(named);
        }
        config.source.is_overridden = true;
        Ok(config)
    }
}

fn pattern_name(line: &str, Run { model, metrics, .. }: &Run) -> Result<PatternName> {
    let parts = line.split_once(':');
    let parts = parts.and_then(|(number, name)| Some((number.trim().parse().ok()?, name.trim())));
    let unclear = format!("\"{line}\" names no pattern; write its number, a colon, and the name");
    let unclear = || Error::Config(unclear.clone());
    let (number, name) = parts.filter(|(_, name)| !name.is_empty()).ok_or_else(unclear)?;
    let anchor = metrics.provenance.anchors.get(model.pattern_atom(number)?).ok_or_else(unclear)?;
    Ok(PatternName { name: name.into(), examples: anchor.images.clone() })
}
