//! Finds, on the training pictures, the words that would be seen and yet explain nothing.

mod decoys;
mod survey;
mod synonyms;
#[cfg(test)]
mod tests;

use explain_base::Result;
use serde::{Deserialize, Serialize};

pub(crate) use self::survey::Survey;
pub use self::synonyms::ClassSynonym;

/// A list must be seen at least this clearly, as a multiple of how clearly the decoys are.
const AS_CLEAR_AS_DECOYS: f32 = 1.0;

/// What a fit found out about its words before it used them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Screening {
    /// How clearly the list's words are seen, as a multiple of how clearly unrelated words are. It
    /// is unknown if too few pictures show a word, or the calibration has too few words for decoys.
    pub clarity_over_decoys: Option<f32>,
    /// Whether all words are set aside, because they are seen no more clearly than the decoys.
    pub names_nothing: bool,
    /// The words that are set aside because each is another name for a class.
    pub class_synonyms: Vec<ClassSynonym>,
    /// The indices of the words that were seen in some training picture, in ascending order. Only
    /// a model that has just been fitted knows them.
    #[serde(skip)]
    pub seen_words: Vec<usize>,
}

impl Screening {
    /// Whether the list was tested against decoys, and did no better than they did.
    pub fn fails_decoy_test(&self) -> bool {
        self.clarity_over_decoys.is_some_and(|ratio| ratio < AS_CLEAR_AS_DECOYS)
    }

    /// Whether the word with this index is never named.
    pub fn sets_aside(&self, word: usize) -> bool {
        self.names_nothing || self.class_synonyms.iter().any(|synonym| synonym.atom == word)
    }

    /// The indices of the words that are never named, in ascending order.
    pub(crate) fn words_set_aside(&self, word_count: usize) -> Vec<usize> {
        (0..word_count).filter(|&word| self.sets_aside(word)).collect()
    }
}

/// Screens the words, unless the settings turn that off.
pub(crate) fn screen(survey: &Survey) -> Result<Screening> {
    let mut screening = Screening { seen_words: survey.seen_words(), ..Screening::default() };
    let settings = &survey.training.settings.seen;
    if !settings.screen_words {
        return Ok(screening);
    }

    screening.clarity_over_decoys = decoys::clarity_over_decoys(survey)?;

    // A model without patterns would be left with nothing to predict from.
    if settings.patterns > 0 {
        screening.names_nothing = screening.fails_decoy_test();
        if !screening.names_nothing {
            screening.class_synonyms = synonyms::class_synonyms(survey)?;
        }
    }
    Ok(screening)
}
