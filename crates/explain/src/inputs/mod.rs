//! From a config to embeddings: of the images, the concepts and the class names.

mod concepts;
mod data;

use concept_dict::ConceptDictionary;
use image_sets::Picture;
use ndarray::Array2;

pub(crate) use concepts::Relevance;

use self::data::Data;
use crate::model::EncoderIdentity;
use crate::{Config, Context, Embedder, Error};

/// One split: unit-norm embeddings with their labels.
pub(crate) struct Examples {
    pub embeddings: Array2<f32>,
    pub labels: Vec<usize>,
    pub origin: Origin,
}

pub(crate) enum Origin {
    Pictures(Vec<Picture>),
    /// Rows of an array file, by the file's name.
    Rows(String, Vec<usize>),
}

impl Examples {
    pub(crate) fn name(&self, index: usize) -> String {
        match &self.origin {
            Origin::Pictures(pictures) => pictures[index].name().to_owned(),
            Origin::Rows(file, rows) => format!("{file}#{}", rows[index]),
        }
    }

    pub(crate) fn picture(&self, index: usize) -> Option<&Picture> {
        match &self.origin {
            Origin::Pictures(pictures) => pictures.get(index),
            Origin::Rows(..) => None,
        }
    }
}

pub(crate) struct Inputs {
    /// What the data is, in a sentence.
    pub description: String,
    pub classes: Vec<String>,
    pub train: Examples,
    pub test: Examples,
    pub dictionary: ConceptDictionary,
    pub relevance: Option<Relevance>,
    /// One row per class, for zero-shot.
    pub class_embeddings: Option<Array2<f32>>,
    /// Absent when everything came embedded.
    pub encoder: Option<EncoderIdentity>,
}

impl Inputs {
    /// Reads and checks every file before the first slow step.
    pub(crate) fn gather(config: &Config, context: &Context) -> Result<Self, Error> {
        let (list, ready) = concepts::read(&config.concepts, context)?;
        let Data { description, classes, classes_are_named, splits, class_embeddings } =
            Data::read(config, context)?;
        let relevance = config
            .concepts
            .relevant
            .as_ref()
            .map(|path| Relevance::read(path, &classes, &list, context))
            .transpose()?
            .flatten();
        context.note(&description);

        let (splits, ready) = match (splits, ready) {
            (data::Splits::Embedded([train, test]), Some(dictionary)) => {
                concepts::check_width(
                    config,
                    dictionary.atoms().ncols(),
                    train.embeddings.ncols(),
                )?;
                return Ok(Self {
                    description,
                    classes,
                    train,
                    test,
                    dictionary,
                    relevance,
                    class_embeddings,
                    encoder: None,
                });
            }
            others => others,
        };
        let embedder = Embedder::new(&config.encoder, context)?;
        let width = embedder.checkpoint().dimensions();
        concepts::check_width(
            config,
            ready.as_ref().map_or(width, |ready| ready.atoms().ncols()),
            splits.width().unwrap_or(width),
        )?;
        let dictionary = ready.map_or_else(|| ConceptDictionary::embed(&list, &embedder), Ok)?;
        let prompts = || {
            embedder.texts(
                &classes.iter().map(|class| format!("a photo of a {class}")).collect::<Vec<_>>(),
            )
        };
        let class_embeddings =
            classes_are_named.then(|| class_embeddings.map_or_else(prompts, Ok)).transpose()?;
        let [train, test] = splits.embed(&embedder)?;
        let encoder = Some(EncoderIdentity::of(&embedder));
        Ok(Self {
            description,
            classes,
            train,
            test,
            dictionary,
            relevance,
            class_embeddings,
            encoder,
        })
    }
}
