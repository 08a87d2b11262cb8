//! From a config to embeddings: of the images, the concepts and the class names.

mod arrays;
mod classes;
mod concepts;
mod data;
mod export;
mod listing;
mod relevance;

use concept_dict::ConceptDictionary;

pub(crate) use self::classes::Classes;
use self::concepts::Concepts;
pub(crate) use self::data::{Data, Examples, Origin};
pub use self::listing::Listing;
pub(crate) use self::listing::open_dataset;
use self::relevance::Lists;
pub(crate) use self::relevance::Relevance;
use crate::config::DataKind;
use crate::model::EncoderIdentity;
use crate::{Config, Context, Embedder, Error, review};

pub(crate) struct Inputs {
    pub data: Data,
    pub dictionary: ConceptDictionary,
    pub relevance: Option<Relevance>,
    /// Absent when everything came embedded.
    pub encoder: Option<EncoderIdentity>,
}

/// The data, and the concept list as it was given.
pub(crate) struct Embedded {
    pub data: Data,
    pub dictionary: ConceptDictionary,
    pub embedder: Option<Embedder>,
}

impl Embedded {
    /// Reads and checks every file before the first slow step.
    pub(crate) fn gather(config: &Config, context: &Context) -> Result<Self, Error> {
        config.check().map_err(Error::Config)?;
        let Concepts { list, ready } = Concepts::read(&config.concepts, context)?;
        let open = |ready: Option<&ConceptDictionary>, images: Option<usize>| {
            let embedder = Embedder::new(&config.encoder, context)?;
            let width = embedder.checkpoint().dimensions();
            concepts::check_width(
                config,
                ready.map_or(width, |ready| ready.atoms().ncols()),
                images.unwrap_or(width),
            )?;
            Ok::<_, Error>(embedder)
        };
        let (mut data, embedder) = if config.data.kind == Some(DataKind::Npy) {
            let data = arrays::read(config, context)?;
            let width = data.train.embeddings.ncols();
            if let Some(dictionary) = ready.clone().filter(|_| config.concepts.add.is_empty()) {
                concepts::check_width(config, dictionary.atoms().ncols(), width)?;
                return Ok(Self { data, dictionary, embedder: None });
            }
            (data, open(ready.as_ref(), Some(width))?)
        } else {
            let (listing, embedder) =
                (Listing::read(config, context)?, open(ready.as_ref(), None)?);
            let embedded = embedder.embed_pictures(listing.pictures(), config.data.strict)?;
            let problems: Vec<_> =
                embedded.unreadable.iter().map(|(row, error)| (*row, error.to_string())).collect();
            (listing.assemble(embedded.rows, &problems, context)?, embedder)
        };
        let dictionary = ready.map_or_else(|| ConceptDictionary::embed(&list, &embedder), Ok)?;
        if let Some(prompts) = data.classes.prompts().filter(|_| data.class_embeddings.is_none()) {
            data.class_embeddings = Some(embedder.texts(&prompts)?);
        }
        Ok(Self { data, dictionary, embedder: Some(embedder) })
    }
}

impl Inputs {
    pub(crate) fn gather(config: &Config, context: &Context) -> Result<Self, Error> {
        let lists = config.concepts.relevant.as_deref().map(Lists::read).transpose()?;
        let embedded = Embedded::gather(config, context)?;
        let picked = config
            .concepts
            .is_general()
            .then(|| review::pick(&embedded, config, context))
            .transpose()?;
        let Embedded { data, dictionary, embedder } = embedded;
        let relevance = |dictionary: &ConceptDictionary| {
            lists?.of(&data.classes.names, dictionary.concepts(), context)
        };
        let dictionary =
            concepts::edit(dictionary, picked, &config.concepts, embedder.as_ref(), context)?;
        let (relevance, encoder) =
            (relevance(&dictionary), embedder.as_ref().map(EncoderIdentity::of));
        Ok(Self { data, dictionary, relevance, encoder })
    }
}
