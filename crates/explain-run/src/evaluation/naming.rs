//! Advice for a model whose words explain little of its predictions, or were set aside.

use std::collections::BTreeMap;

use concept_dict::{ClassWords, ConceptDictionary, ConceptList, share_in_lexicon};
use explain_base::files::some_of;
use explain_base::{Progress, Result};
use explain_model::{Calibration, Detector, Examples, Recipe, Screening, sample_sightings};
use explain_numeric::{centred, map_products};
use itertools::Itertools;
use ndarray::ArrayView2;

use crate::config::VOCABULARY;

struct NamingParams {
    /// A list explains little if its words earn less than this share of the predictions. The
    /// general vocabulary earns from 7% on everyday objects to 34% on steel, so a list below this
    /// does worse.
    min_named_share: f64,
    /// A list does not seem to be English if a smaller share of its words occurs in the general
    /// vocabulary.
    min_english_share: f64,
    /// Words are looked for in at most this many training pictures.
    max_pictures: usize,
    /// At most this many words are suggested.
    max_suggestions: usize,
    /// A word is not suggested if its centred embedding has this cosine to a class's name.
    synonym_cosine: f32,
}

const PARAMS: NamingParams = NamingParams {
    min_named_share: 0.05,
    min_english_share: 0.2,
    max_pictures: 2000,
    max_suggestions: 10,
    synonym_cosine: 0.5,
};

/// Looks for words in the training pictures of a fit that uses the seen method.
pub(crate) struct WordFinder<'a> {
    /// The prepared training pictures.
    pub train: &'a Examples,
    /// The model's words.
    pub dictionary: &'a ConceptDictionary,
    pub recipe: &'a Recipe,
    pub screening: &'a Screening,
    pub calibration: &'a Calibration,
    pub progress: &'a Progress,
}

/// What to tell a user whose concept list explains little.
pub(crate) struct Advice {
    pub warning: String,
    pub suggested_words: Vec<String>,
}

/// Warns if some folds' models came out of the decoy test otherwise than the saved model did. Each
/// takes the test on its own training pictures.
pub(crate) fn folds_that_differ<'a>(
    saved: &Screening,
    of_folds: impl Iterator<Item = &'a Screening>,
) -> Option<String> {
    let count = of_folds.filter(|fold| fold.names_nothing != saved.names_nothing).count();
    let outcome = if saved.names_nothing { "still name words" } else { "name no word" };

    (count > 0).then(|| {
        format!(
            "the words are seen only about as clearly as unrelated decoys, so do not trust them; \
             unlike the saved model, the models of {count} of the folds {outcome}"
        )
    })
}

impl WordFinder<'_> {
    /// Returns advice if the words mean nothing to the encoder here, or earn too small a
    /// `named_share` of the predictions.
    pub fn advice(&self, named_share: f64) -> Result<Option<Advice>> {
        if self.recipe.only_taught {
            return Ok(None);
        }

        let is_weak = named_share < PARAMS.min_named_share;
        let foreign = if is_weak { self.foreign_list()? } else { None };
        if let Some(warning) = foreign.or_else(|| self.failed_decoy_test()) {
            return Ok(Some(Advice { warning, suggested_words: Vec::new() }));
        }
        if !is_weak {
            return Ok(None);
        }

        let suggested_words = self.suggestions()?;
        let remedy = if suggested_words.is_empty() {
            "describe what the patterns' example pictures show, and add those words".into()
        } else {
            let listed = suggested_words.join("\", \"");
            format!("these general words are seen in the training pictures: \"{listed}\"")
        };
        let warning = format!(
            "the concept list explains little: its words earn {:.0}% of the predictions; {remedy}",
            100.0 * named_share
        );
        Ok(Some(Advice { warning, suggested_words }))
    }

    fn failed_decoy_test(&self) -> Option<String> {
        if !self.screening.fails_decoy_test() {
            return None;
        }

        let outcome = if self.screening.names_nothing {
            "so explanations name no word"
        } else {
            "so the words in the explanations are guesses"
        };
        Some(format!(
            "the encoder has no words for these pictures: it sees the listed ones no more clearly \
             than unrelated decoys, {outcome}. Teach it what it lacks by example, under \
             Teach in the inspector, or with --concept-columns or --concept-examples"
        ))
    }

    /// A warning for a user's list that does not seem to be English.
    fn foreign_list(&self) -> Result<Option<String>> {
        let words = self.dictionary.concepts();
        let english = ConceptList::parse(VOCABULARY)?;
        let is_english = share_in_lexicon(words, english.concepts()) >= PARAMS.min_english_share;
        if is_english || self.recipe.vocabulary.is_general {
            return Ok(None);
        }

        let seen_count = self.screening.seen_words.len();
        if 2 * seen_count > words.len() {
            return Ok(None);
        }
        Ok(Some(format!(
            "the concept list explains little: {seen_count} of its {} concepts are seen in the \
             training pictures, and it does not seem to be in everyday English, the language that \
             the encoder reads best; translate it into that",
            words.len()
        )))
    }

    /// A warning that names the user's words which are classes in disguise. The general vocabulary
    /// is not the user's to mend, so its synonyms are only recorded.
    pub fn class_synonyms(&self) -> Option<String> {
        let vocabulary = &self.recipe.vocabulary;
        let synonyms = self.screening.class_synonyms.iter();
        let own = synonyms.filter(|it| !vocabulary.is_general || vocabulary.add.contains(&it.text));

        let listed = own.map(|it| format!("\"{}\" for {}", it.text, it.class)).collect_vec();
        (!listed.is_empty()).then(|| {
            format!(
                "a word that covers all of the subject in one class is another name for the class, \
                 and explains nothing, so these are set aside: {}; list \
                 parts, materials and settings instead",
                some_of(&listed)
            )
        })
    }

    /// For each class in turn, the general word that is seen most in it and least elsewhere.
    fn suggestions(&self) -> Result<Vec<String>> {
        let mut counts_by_class = BTreeMap::<usize, BTreeMap<usize, i64>>::new();
        let mut totals = vec![0; self.calibration.words.len()];
        for (row, words) in self.sightings(self.calibration.vocabulary.view())? {
            for word in words {
                totals[word] += 1;
                for class in self.train.truth.named_classes(row) {
                    *counts_by_class.entry(class).or_default().entry(word).or_default() += 1;
                }
            }
        }

        let class_names = self.recipe.spoken_names();
        let class_words = ClassWords::new(&class_names);
        let synonyms = self.near_class_names(&class_names)?;
        let is_new = |&word: &usize| {
            let text = &self.calibration.words[word];
            let names_a_class = synonyms[word] || class_words.found_in(text).is_some();
            !names_a_class && !self.dictionary.concepts().contains(text)
        };

        let mut ranked = Vec::new();
        for (class, counts) in counts_by_class {
            let repeated = counts.into_iter().filter(|&(_, inside)| inside > 1);
            let best_first = repeated.sorted_by_key(|&(word, inside)| {
                let elsewhere = totals[word] - inside;
                elsewhere - inside
            });

            let texts = best_first
                .map(|(word, _)| word)
                .filter(is_new)
                .map(|word| &self.calibration.words[word]);
            for (rank, text) in texts.take(PARAMS.max_suggestions).enumerate() {
                ranked.push((rank, class, text));
            }
        }

        let texts = ranked.into_iter().sorted().map(|(_, _, text)| text.clone());
        Ok(texts.unique().take(PARAMS.max_suggestions).collect())
    }

    /// For each general word, whether it is so near a class's name that it would explain nothing.
    fn near_class_names(&self, class_names: &[String]) -> Result<Vec<bool>> {
        let calibration = self.calibration;
        let encoder = self.recipe.encoder.as_ref().filter(|_| !class_names.is_empty());
        let Some(encoder) = encoder else { return Ok(vec![false; calibration.words.len()]) };

        let names = centred(encoder.embed_texts(class_names)?.view(), calibration.text_mean.view());
        let words = centred(calibration.vocabulary.view(), calibration.text_mean.view());
        Ok(map_products(words.view(), names.view(), |_, cosines| {
            cosines.iter().any(|&cosine| cosine >= PARAMS.synonym_cosine)
        }))
    }

    /// A warning for each word that the user added, and that is seen in no training picture.
    pub fn added_words_never_seen(&self) -> Result<Vec<String>> {
        let added = &self.recipe.vocabulary.add;
        if added.is_empty() {
            return Ok(Vec::new());
        }

        let mut warnings = Vec::new();
        for (word, text) in self.dictionary.concepts().iter().enumerate() {
            let is_seen = self.screening.seen_words.binary_search(&word).is_ok();
            if added.contains(text) && !is_seen && !self.screening.sets_aside(word) {
                warnings.push(self.why_never_seen(word, text)?);
            }
        }
        Ok(warnings)
    }

    fn why_never_seen(&self, word: usize, text: &str) -> Result<String> {
        // On its own and with no threshold, the word is seen everywhere, with its true evidence.
        let atoms = self.dictionary.atoms();
        let atom = atoms.slice(ndarray::s![word..=word, ..]);
        let alone = Detector::new(atom, self.calibration, Some(-1.0));

        let source = self.train.signals.regions()?;
        let step = self.train.len().div_ceil(PARAMS.max_pictures);
        let rows = (0..self.train.len()).step_by(step).collect_vec();
        let found = alone.sightings(|row| source.get(row), &rows, &self.progress.silent())?;
        let best = found.iter().flatten().map(|sighting| sighting.evidence).fold(0.0, f32::max);

        let given = self.recipe.settings.seen.threshold;
        let needed = given.map_or(self.calibration.threshold, |threshold| threshold as f32);
        let cause = if best < needed {
            format!("a word needs {needed:.2}")
        } else {
            "there another word or a class's name fits better".into()
        };
        Ok(format!(
            "\"{text}\" is never seen in the training pictures: its best evidence is {best:.2}, \
             and {cause}. Teach it by example, under Teach in the inspector or with \
             --concept-examples"
        ))
    }

    fn sightings(&self, texts: ArrayView2<f32>) -> Result<Vec<(usize, Vec<usize>)>> {
        sample_sightings(texts, self.train, self.recipe, PARAMS.max_pictures, self.progress)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_are_warned_of_only_if_they_differ_from_the_saved_model_in_naming_words() {
        let naming = Screening::default();
        let silent = Screening { names_nothing: true, ..Screening::default() };

        let warning = folds_that_differ(&silent, [&naming, &silent, &naming].into_iter()).unwrap();
        assert!(warning.ends_with("2 of the folds still name words"), "{warning}");
        assert_eq!(folds_that_differ(&naming, [&naming, &naming].into_iter()), None);
    }
}
