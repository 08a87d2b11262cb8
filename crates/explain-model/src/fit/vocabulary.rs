//! Chooses a model's words.

use std::collections::HashSet;
use std::sync::Arc;

use concept_dict::{ConceptDictionary, ConceptList, comparison_key, is_denial};
use explain_base::files::some_quoted;
use explain_base::{Error, Progress, Result, Unusable};
use explain_numeric::select;
use ndarray::Axis;

use super::prepare::Prepared;
use super::review::VocabularyReview;
use crate::methods::MethodName;
use crate::recipe::{Purpose, Recipe};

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
        let has_edits = !vocabulary.exclude.is_empty() || !vocabulary.add.is_empty();
        if !has_edits && denials(recipe).is_empty() {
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

    let banned = &keys(&vocabulary.exclude) | &keys(&denials(recipe));
    let is_allowed = |text: &String| !banned.contains(&comparison_key(text));
    rows.retain(|&row| is_allowed(&whole.concepts()[row]));

    let mut texts = select(whole.concepts(), &rows);
    texts.extend(vocabulary.add.iter().filter(|text| is_allowed(text)).cloned());
    let list = ConceptList::new(&texts).map_err(|cause| {
        Error::Config(format!(
            "after concepts.exclude and concepts.add, and without denials, {cause}"
        ))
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

/// Tells the user which of their concepts were left out for being denials, if any were.
pub(super) fn denial_warning(recipe: &Recipe) -> Option<String> {
    let denials = denials(recipe);
    (!denials.is_empty()).then(|| {
        format!(
            "the encoder cannot read a denial, and would find it where the denied thing is, so \
             these concepts are set aside: {}; name what is there instead",
            some_quoted(&denials)
        )
    })
}

/// The user's concepts that say what is not there. The paper's method takes its lists as they are,
/// and so does a baseline, whose words have been through this already.
fn denials(recipe: &Recipe) -> Vec<String> {
    if recipe.method.name == MethodName::PAPER.name
        || !matches!(recipe.purpose, Purpose::Prediction)
    {
        return Vec::new();
    }

    let vocabulary = &recipe.vocabulary;
    let banned = keys(&vocabulary.exclude);
    let texts = vocabulary.dictionary.concepts().iter().chain(&vocabulary.add);
    texts
        .filter(|text| is_denial(text) && !banned.contains(&comparison_key(text)))
        .cloned()
        .collect()
}

fn keys(texts: &[String]) -> HashSet<String> {
    texts.iter().map(|text| comparison_key(text)).collect()
}

fn needs_the_encoder() -> Error {
    let problem = "concepts.add needs the encoder that made concepts.embeddings";
    Error::Config(format!("{problem}; name it in encoder.model"))
}
