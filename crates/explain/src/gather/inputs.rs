//! All that a run learns from and is judged on.

use concept_dict::{ConceptDictionary, ConceptList};
use ndarray::{Array2, Axis};

use super::concepts::{self, Concepts};
use super::marks::ignore_marks;
use super::relabel::relabel;
use super::relevance::{Relevance, RelevanceFile};
use super::{CachedEncoder, Data, Listing, calibration_for, ready};
use crate::config::{DataKind, ListCopy};
use crate::model::Calibration;
use crate::{Config, Context, EncoderConfig, Error};

pub(crate) struct Inputs {
    pub data: Data,
    pub dictionary: ConceptDictionary,
    pub relevance: Option<Relevance>,
    /// Absent when everything came embedded.
    pub embedder: Option<CachedEncoder>,
    /// Of the data before any fix.
    pub digest: u64,
    pub list: Option<ListCopy>,
    /// Present when the seen method is to be used.
    pub calibration: Option<Calibration>,
}

/// The data, and the concept list as it was given.
pub(crate) struct Embedded {
    pub data: Data,
    pub dictionary: ConceptDictionary,
    pub embedder: Option<CachedEncoder>,
    /// Of the data before any fix.
    pub digest: u64,
    pub list: Option<ListCopy>,
    /// Present when the seen method is to be used.
    pub calibration: Option<Calibration>,
}

impl Embedded {
    /// With the config's fixes applied.
    pub(crate) fn gather(config: &Config, context: &Context) -> Result<Self, Error> {
        let mut own = Self::as_given(config, context)?;
        // First, since a picture that shows a mark may be left out later.
        ignore_marks(&mut own.data, &config.fixes.ignore, own.embedder.as_ref(), context)?;
        relabel(&mut own.data, config, context)?;
        Ok(own)
    }

    /// Reads and checks every file before the first slow step.
    fn as_given(config: &Config, context: &Context) -> Result<Self, Error> {
        config.check().map_err(Error::Config)?;
        if let Some([now, then]) = &config.source.followed {
            context.note(&format!(
                "The run has moved, so {} is read in place of {}",
                now.display(),
                then.display()
            ));
        }
        if !config.source.unpinned.is_empty() {
            context.note(&format!("The settings have changed since this config was saved, so these are chosen anew: {}", config.source.unpinned.join(", ")));
        }
        let Concepts { list, ready, copy } = Concepts::read(&config.concepts, context)?;
        let shipped = |embedder: &CachedEncoder| {
            config.concepts.is_general().then(|| shipped_vocabulary(embedder, &list)).flatten()
        };
        let open = |ready: Option<&ConceptDictionary>, images: Option<usize>| {
            let embedder = CachedEncoder::new(&config.encoder, context)?;
            let width = embedder.checkpoint().dimensions();
            concepts::check_width(
                config,
                ready.map_or(width, |ready| ready.atoms().ncols()),
                images.unwrap_or(width),
            )?;
            Ok::<_, Error>(embedder)
        };
        let (mut data, dictionary, prompts, embedder, calibration);
        if config.data.kind == Some(DataKind::Npy) {
            data = ready::read(config, context)?;
            let (width, has_regions) =
                (data.train.embeddings.ncols(), data.train.regions.is_some());
            if let Some(dictionary) = ready.clone().filter(|_| {
                config.concepts.add.is_empty() && config.fixes.ignore.is_empty() && !has_regions
            }) {
                concepts::check_width(config, dictionary.atoms().ncols(), width)?;
                let calibration = calibration_for(config, None, false)?;
                return Ok(Self {
                    digest: data.digest(),
                    data,
                    dictionary,
                    embedder: None,
                    list: copy,
                    calibration,
                });
            }
            embedder = open(ready.as_ref(), Some(width))?;
            embedder.check_made(data.train.embeddings.view())?;
            calibration = calibration_for(config, Some(&embedder), has_regions)?;
            let wanted = data.classes.prompts().filter(|_| data.class_embeddings.is_none());
            (dictionary, prompts) =
                embed_texts(&embedder, &list, ready.or_else(|| shipped(&embedder)), wanted, &[])?;
        } else {
            let listing = Listing::read(config, context)?;
            embedder = open(ready.as_ref(), None)?;
            calibration = calibration_for(config, Some(&embedder), true)?;
            if !config.source.names_encoder && config.encoder == EncoderConfig::default() {
                context.note("No encoder is named, so this uses SigLIP. SigLIP 2 is as fast and usually more accurate: add --encoder siglip2");
            }
            // Texts go first, so that a model that cannot read them wastes no time on pictures.
            (dictionary, prompts) = embed_texts(
                &embedder,
                &list,
                ready.or_else(|| shipped(&embedder)),
                listing.prompts(),
                &listing.class_words(config),
            )?;
            data = listing.embed(&embedder, calibration.is_some(), context)?;
        }
        data.class_embeddings = data.class_embeddings.take().or(prompts);
        Ok(Self {
            digest: data.digest(),
            data,
            dictionary,
            embedder: Some(embedder),
            list: copy,
            calibration,
        })
    }
}

/// The general vocabulary takes as long to embed as a thousand pictures, so the pinned encoders' ships.
fn shipped_vocabulary(embedder: &CachedEncoder, list: &ConceptList) -> Option<ConceptDictionary> {
    let calibration = Calibration::shipped(embedder.checkpoint().fingerprint())
        .filter(|own| own.words == list.concepts())?;
    ConceptDictionary::from_rows(list, calibration.vocabulary.view()).ok()
}

/// The list's dictionary and the prompts' rows, in one call, so that the text tower is loaded once.
fn embed_texts(
    embedder: &CachedEncoder,
    list: &ConceptList,
    ready: Option<ConceptDictionary>,
    prompts: Option<Vec<String>>,
    needed_later: &[String],
) -> Result<(ConceptDictionary, Option<Array2<f32>>), Error> {
    let concepts = if ready.is_some() { &[] } else { list.concepts() };
    let rows = embedder
        .texts(&[concepts, needed_later, prompts.as_deref().unwrap_or_default()].concat())?;
    let (atoms, rest) = rows.view().split_at(Axis(0), concepts.len());
    let dictionary = ready.map_or_else(|| ConceptDictionary::from_rows(list, atoms), Ok)?;
    Ok((dictionary, prompts.map(|_| rest.split_at(Axis(0), needed_later.len()).1.to_owned())))
}

impl Inputs {
    /// With the `kept` rows of the list or else all, and the config's own edits.
    pub(crate) fn new(
        Embedded { data, dictionary, embedder, digest, list, calibration }: Embedded,
        kept: Option<Vec<usize>>,
        relevance: Option<RelevanceFile>,
        config: &Config,
        context: &Context,
    ) -> Result<Self, Error> {
        let dictionary =
            concepts::edit(dictionary, kept, &config.concepts, embedder.as_ref(), context)?;
        let relevance =
            relevance.and_then(|file| file.of(&data.classes.names, dictionary.concepts(), context));

        Ok(Self { data, dictionary, relevance, embedder, digest, list, calibration })
    }
}
