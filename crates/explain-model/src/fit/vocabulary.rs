//! Chooses a model's words.

use std::collections::HashSet;
use std::sync::Arc;

use concept_dict::{ConceptDictionary, ConceptList, comparison_key};
use explain_base::{Error, Progress, Result, Unusable};
use explain_numeric::select;
use ndarray::Axis;

use super::prepare::Prepared;
use super::review::VocabularyReview;
use crate::recipe::Recipe;

/// Returns the user's list, or the words of a general vocabulary that the pictures show. The user's
/// edits apply to either.
pub fn choose_words(
    prepared: &Prepared,
    recipe: &Recipe,
    progress: &Progress,
) -> Result<Arc<ConceptDictionary>> {
    let vocabulary = &recipe.vocabulary;
    let word_count = vocabulary.dictionary.concepts().len();

    if !vocabulary.is_general {
        if vocabulary.exclude.is_empty() && vocabulary.add.is_empty() {
            return Ok(vocabulary.dictionary.clone());
        }
        return edited((0..word_count).collect(), recipe, progress);
    }

    let picked = VocabularyReview::of(prepared.examples(), recipe, progress)?.kept_rows();
    if picked.is_empty() {
        return Err(Unusable::NoConceptMatches.into());
    }
    progress.note(&format!(
        "picked the {} concepts that the training pictures show, from a general vocabulary of \
         {word_count}",
        picked.len()
    ));
    edited(picked, recipe, progress)
}

/// These rows of the vocabulary, without the banned words and with the added ones.
fn edited(
    mut rows: Vec<usize>,
    recipe: &Recipe,
    progress: &Progress,
) -> Result<Arc<ConceptDictionary>> {
    let vocabulary = &recipe.vocabulary;
    let whole = &vocabulary.dictionary;

    let known = &keys(whole.concepts()) | &keys(&vocabulary.add);
    for text in vocabulary.exclude.iter().filter(|text| !known.contains(&comparison_key(text))) {
        progress.warn(&format!(
            "concepts.exclude names \"{text}\", which is not in the list; check its spelling"
        ));
    }

    let banned = keys(&vocabulary.exclude);
    let is_allowed = |text: &String| !banned.contains(&comparison_key(text));
    rows.retain(|&row| is_allowed(&whole.concepts()[row]));

    let mut texts = select(whole.concepts(), &rows);
    texts.extend(vocabulary.add.iter().filter(|text| is_allowed(text)).cloned());
    let list = ConceptList::new(&texts).map_err(|cause| {
        Error::Config(format!("after concepts.exclude and concepts.add, {cause}"))
    })?;

    let mut atoms = whole.atoms().select(Axis(0), &rows);
    let added = &list.concepts()[rows.len()..];
    if !added.is_empty() {
        let encoder = recipe.encoder.as_ref().ok_or_else(needs_the_encoder)?;
        let added_atoms = encoder.embed_texts(added)?;
        atoms.append(Axis(0), added_atoms.view()).map_err(|_| needs_the_encoder())?;
    }
    Ok(ConceptDictionary::from_rows(&list, atoms.view())?.into())
}

fn keys(texts: &[String]) -> HashSet<String> {
    texts.iter().map(|text| comparison_key(text)).collect()
}

fn needs_the_encoder() -> Error {
    let problem = "concepts.add needs the encoder that made concepts.embeddings";
    Error::Config(format!("{problem}; name it in encoder.model"))
}
