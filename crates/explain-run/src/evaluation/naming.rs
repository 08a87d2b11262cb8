//! Advice for a model whose words carry little of its predictions.

use std::collections::BTreeMap;

use concept_dict::{ClassWords, ConceptDictionary};
use explain_base::{Progress, Result};
use explain_model::{Calibration, Detector, Examples, Recipe, sample_sightings};
use itertools::Itertools;
use ndarray::ArrayView2;

struct NamingParams {
    /// A list explains little if its words carry less than this share of the predictions.
    min_named_share: f64,
    /// Words are looked for in at most this many training pictures.
    max_pictures: usize,
    /// At most this many words are suggested.
    max_suggestions: usize,
}

const PARAMS: NamingParams =
    NamingParams { min_named_share: 0.25, max_pictures: 2000, max_suggestions: 10 };

/// Looks for words in the training pictures of a fit that uses the seen method.
pub(crate) struct WordFinder<'a> {
    /// The prepared training pictures.
    pub train: &'a Examples,
    /// The model's words.
    pub dictionary: &'a ConceptDictionary,
    pub recipe: &'a Recipe,
    pub calibration: &'a Calibration,
    pub progress: &'a Progress,
}

/// What to tell a user whose concept list explains little.
pub(crate) struct Advice {
    pub warning: String,
    pub suggested_words: Vec<String>,
}

impl WordFinder<'_> {
    /// Returns advice if the words carry too small a `named_share` of the predictions.
    pub fn advice(&self, named_share: f64) -> Result<Option<Advice>> {
        if named_share >= PARAMS.min_named_share || self.recipe.only_taught {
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
            "the concept list explains little: its words carry {:.0}% of the predictions; {remedy}",
            100.0 * named_share
        );
        Ok(Some(Advice { warning, suggested_words }))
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
        let is_new = |text: &&String| {
            class_words.found_in(text).is_none() && !self.dictionary.concepts().contains(text)
        };

        let mut ranked = Vec::new();
        for (class, counts) in counts_by_class {
            let repeated = counts.into_iter().filter(|&(_, inside)| inside > 1);
            let best_first = repeated.sorted_by_key(|&(word, inside)| {
                let elsewhere = totals[word] - inside;
                elsewhere - inside
            });

            let texts = best_first.map(|(word, _)| &self.calibration.words[word]).filter(is_new);
            for (rank, text) in texts.take(PARAMS.max_suggestions).enumerate() {
                ranked.push((rank, class, text));
            }
        }

        let texts = ranked.into_iter().sorted().map(|(_, _, text)| text.clone());
        Ok(texts.unique().take(PARAMS.max_suggestions).collect())
    }

    /// A warning for each word that the user added, and that is seen in no training picture.
    pub fn added_words_never_seen(&self) -> Result<Vec<String>> {
        let added = &self.recipe.vocabulary.add;
        if added.is_empty() {
            return Ok(Vec::new());
        }

        let sightings = self.sightings(self.dictionary.atoms())?;
        let mut warnings = Vec::new();
        for (word, text) in self.dictionary.concepts().iter().enumerate() {
            if added.contains(text) && !sightings.iter().any(|(_, seen)| seen.contains(&word)) {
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
            "there another word fits better".into()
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
