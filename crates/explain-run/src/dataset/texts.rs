//! Opens the encoder that a config names, and embeds the concept list and the classes' prompts.

use std::path::Path;

use concept_dict::ConceptDictionary;
use explain_base::{Result, Unusable};
use explain_model::Calibration;
use ndarray::{Array2, ArrayView2, s};

use super::cached_encoder::CachedEncoder;
use super::classes::Classes;
use super::concepts::Concepts;
use crate::config::Config;
use crate::context::Context;

/// The texts of a run, embedded.
pub(super) struct Texts {
    pub dictionary: ConceptDictionary,
    /// "A photo of a CLASS" for each class, unless the classes are only ids.
    pub prompts: Option<Array2<f32>>,
}

/// Opens the encoder, and fails unless it is the one that made any ready embeddings.
pub(super) fn open_encoder(
    config: &Config,
    ready_pictures: Option<ArrayView2<f32>>,
    concepts: &Concepts,
    context: &Context,
) -> Result<CachedEncoder> {
    let settings = config.settled_encoder();
    let ready_texts = concepts.ready.as_ref().map(ConceptDictionary::atoms);

    // If the encoder is known by its name, the wrong one is refused before it is downloaded.
    if (ready_pictures.is_some() || ready_texts.is_some())
        && let Some(known) = Calibration::shipped(&settings.model)
    {
        known.check_cones(ready_pictures, ready_texts, &settings.model)?;
    }

    let encoder = CachedEncoder::new(&settings, context)?;
    let width = encoder.checkpoint().dimensions();
    let text_width = ready_texts.map_or(width, |rows| rows.ncols());
    check_width(config, text_width, ready_pictures.map_or(width, |rows| rows.ncols()))?;
    encoder.check_made(ready_pictures, ready_texts)?;
    Ok(encoder)
}

/// Fails unless the concepts and the pictures have embeddings of the same length.
pub(super) fn check_width(config: &Config, concepts: usize, pictures: usize) -> Result<()> {
    if concepts == pictures {
        return Ok(());
    }

    let source = |file: Option<&Path>| match file {
        Some(path) => path.display().to_string(),
        None => config.encoder.model.clone(),
    };
    let sources = [
        format!("the concepts from {} have", source(config.concepts.embeddings.as_deref())),
        format!("the images from {} have", source(config.data.train.as_deref())),
    ];
    Err(Unusable::Dimensions { sources, dimensions: [concepts, pictures] }.into())
}

/// Embeds all the texts in one call, so that the text tower is loaded only once.
pub(super) fn embed_texts(
    encoder: &CachedEncoder,
    config: &Config,
    concepts: &Concepts,
    classes: Option<&Classes>,
) -> Result<Texts> {
    let ready = concepts.ready.clone().or_else(|| shipped_vocabulary(encoder, config, concepts));
    let words = if ready.is_some() { &[] } else { concepts.list.concepts() };
    let prompts = classes.and_then(Classes::prompts);
    // A fit needs the classes' names, and will find them in the cache.
    let names = classes.map(Classes::spoken_names).unwrap_or_default();

    let rows = encoder.texts(&[words, &names, prompts.as_deref().unwrap_or_default()].concat())?;
    let dictionary = match ready {
        Some(dictionary) => dictionary,
        None => ConceptDictionary::from_rows(&concepts.list, rows.slice(s![..words.len(), ..]))?,
    };

    let first_prompt = words.len() + names.len();
    let prompts = prompts.map(|_| rows.slice(s![first_prompt.., ..]).to_owned());
    Ok(Texts { dictionary, prompts })
}

/// The general vocabulary takes as long to embed as a thousand pictures, so its embeddings ship
/// with the calibration of each supported encoder.
fn shipped_vocabulary(
    encoder: &CachedEncoder,
    config: &Config,
    concepts: &Concepts,
) -> Option<ConceptDictionary> {
    if !config.concepts.is_general() {
        return None;
    }
    let calibration = encoder.shipped_calibration()?;
    if calibration.words != concepts.list.concepts() {
        return None;
    }
    ConceptDictionary::from_rows(&concepts.list, calibration.vocabulary.view()).ok()
}
