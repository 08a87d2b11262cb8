//! The two halves of a loaded model, which batch their inputs for either backend.

use image::{Rgb, RgbImage};
use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use crate::architecture::{Architecture, Family};
use crate::error::describe;
use crate::patches::{ImageFeatures, outsized_tokens, with_hidden_patches};
use crate::preprocess::Preprocessor;
use crate::rollout::trace_regions;
use crate::{Error, Regions, Tokenizer, candle, tuned};

/// The number of inputs in each call of a candle model.
const CANDLE_BATCH_SIZE: usize = 16;

/// A tower's weights, loaded for one of the two backends.
pub(crate) enum Engine<Tuned, Candle> {
    Tuned(Tuned),
    Candle(Candle),
}

/// The half of a model that embeds images.
pub struct ImageTower {
    pub(crate) engine: Engine<tuned::Vision, candle::Vision>,
    pub(crate) architecture: Architecture,
    pub(crate) preprocessor: Preprocessor,
}

impl ImageTower {
    /// Returns the smallest batch that runs at full speed when every thread makes its own calls.
    pub fn batch_size(&self) -> usize {
        match self.engine {
            Engine::Tuned(_) => 1,
            Engine::Candle(_) => CANDLE_BATCH_SIZE,
        }
    }

    /// Returns one unit-norm row per image. The work runs on the current rayon pool.
    pub fn embed(&self, images: &[RgbImage]) -> Result<Array2<f32>, Error> {
        let embeddings: Result<Vec<Vec<f32>>, Error> = match &self.engine {
            Engine::Tuned(model) => images
                .par_iter()
                .map(|image| Ok(model.embed(&self.preprocessor.planes(image)?)))
                .collect(),
            Engine::Candle(model) => images
                .chunks(CANDLE_BATCH_SIZE)
                .map(|batch| model.embed(&self.preprocess(batch)?).map_err(inference_error))
                .collect(),
        };
        normalise_rows(embeddings?.concat(), self.architecture.dimensions)
    }

    /// Returns the rows that [`embed`](Self::embed) gives, and each image's regions.
    ///
    /// This fails unless the checkpoint [has regions](crate::Checkpoint::has_regions).
    pub fn embed_with_regions(
        &self,
        images: &[RgbImage],
    ) -> Result<(Array2<f32>, Vec<Regions>), Error> {
        if !self.preprocessor.never_crops() {
            return Err(Error::NoRegions);
        }

        let mut embeddings = Vec::new();
        let mut regions = Vec::new();
        for features in self.features(images)? {
            embeddings.extend(&features.embedding);
            regions.push(self.regions_from(features)?);
        }

        let embeddings = normalise_rows(embeddings, self.architecture.dimensions)?;
        Ok((embeddings, regions))
    }

    /// Embeds an image and its regions as if the `hidden` patches were not there.
    ///
    /// `hidden` has a flag for each patch, row by row. Those patches never enter the transformer, so
    /// the work shrinks with their number. The regions have no traces, and the hidden patches are
    /// listed with the largest region. Do not hide an [attention sink](Self::attention_sinks).
    ///
    /// This fails unless the checkpoint [has regions](crate::Checkpoint::has_regions), and some
    /// patch is left.
    pub fn embed_without(
        &self,
        image: &RgbImage,
        hidden: &[bool],
    ) -> Result<(Array1<f32>, Regions), Error> {
        if !self.preprocessor.never_crops() {
            return Err(Error::NoRegions);
        }

        let patches = self.architecture.patches();
        let kept = Vec::from_iter((0..hidden.len()).filter(|&patch| !hidden[patch]));
        if hidden.len() != patches || kept.is_empty() {
            let cause = format!("give a flag for each of the {patches} patches, and leave one");
            return Err(Error::Inference(cause));
        }

        let planes = self.preprocessor.planes(image)?;
        let features = match &self.engine {
            Engine::Tuned(model) => model.features_of_patches(&planes, &kept),
            Engine::Candle(model) => {
                model.features_of_patches(planes, &kept).map_err(inference_error)?
            }
        };
        let features = features.ok_or(Error::NoRegions)?;

        let dimensions = self.architecture.dimensions;
        let embedding = normalise_rows(features.embedding, dimensions)?.remove_axis(Axis(0));
        let region_embeddings = normalise_rows(features.region_embeddings, dimensions)?;

        let owners = with_hidden_patches(&features.region_of_patch, &kept, patches);
        let detail = Vec::from_iter(hidden.iter().map(|&is_hidden| f32::from(!is_hidden)));
        let regions = Regions::new(&region_embeddings, &owners, &detail);
        Ok((embedding, regions.ok_or(Error::NoRegions)?))
    }

    /// Finds the patches whose tokens the model uses as attention sinks (Darcet et al., 2024).
    ///
    /// Attention that has nothing to read goes to these tokens, whatever their patches show. Without
    /// them it goes to other tokens, and the embedding changes for no reason that is in the image.
    /// They are told by their huge norms on a plain grey image, so this costs one pass.
    pub fn attention_sinks(&self) -> Result<Vec<usize>, Error> {
        if self.architecture.family != Family::Siglip {
            return Err(Error::NoRegions);
        }

        let side = self.architecture.image_size as u32;
        let planes = self.preprocessor.planes(&RgbImage::from_pixel(side, side, Rgb([128; 3])))?;
        let tokens = match &self.engine {
            Engine::Tuned(model) => Some(model.tokens(&planes)),
            Engine::Candle(model) => model.tokens(planes).map_err(inference_error)?,
        };
        Ok(outsized_tokens(&tokens.ok_or(Error::NoRegions)?, self.architecture.vision.width))
    }

    /// Runs the model on each image, and keeps everything that its regions are made from.
    fn features(&self, images: &[RgbImage]) -> Result<Vec<ImageFeatures>, Error> {
        match &self.engine {
            Engine::Tuned(model) => images
                .par_iter()
                .map(|image| {
                    let planes = self.preprocessor.planes(image)?;
                    model.features(&planes).ok_or(Error::NoRegions)
                })
                .collect(),
            Engine::Candle(model) => {
                let mut features = Vec::new();
                for batch in images.chunks(CANDLE_BATCH_SIZE) {
                    let planes = self.preprocess(batch)?;
                    let of_batch = model.features(&planes).map_err(inference_error)?;
                    features.extend(of_batch.ok_or(Error::NoRegions)?);
                }
                Ok(features)
            }
        }
    }

    /// Normalises one image's region embeddings, and traces the regions back to their patches.
    fn regions_from(&self, features: ImageFeatures) -> Result<Regions, Error> {
        let embeddings = normalise_rows(features.region_embeddings, self.architecture.dimensions)?;
        let traces = trace_regions(&features.flows, &features.region_of_patch, embeddings.nrows());

        Regions::new(&embeddings, &features.region_of_patch, &features.detail)
            .and_then(|regions| regions.with_traces(&traces))
            .ok_or(Error::NoRegions)
    }

    /// Preprocesses a batch of images in parallel.
    fn preprocess(&self, images: &[RgbImage]) -> Result<Vec<Vec<f32>>, Error> {
        images.par_iter().map(|image| self.preprocessor.planes(image)).collect()
    }
}

/// The half of a model that embeds texts.
pub struct TextTower {
    pub(crate) engine: Engine<tuned::Text, candle::Text>,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) dimensions: usize,
}

impl TextTower {
    /// Returns the tokenizer that this tower uses.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// Returns one unit-norm row per text. The work runs on the current rayon pool.
    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Array2<f32>, Error> {
        let mut token_ids = Vec::with_capacity(texts.len());
        for text in texts {
            token_ids.push(self.tokenizer.encode(text.as_ref())?.ids);
        }

        let embeddings: Result<Vec<Vec<f32>>, Error> = match &self.engine {
            Engine::Tuned(model) => token_ids
                .par_chunks(tuned::Text::batch_size(&token_ids))
                .with_max_len(1)
                .map(|batch| model.embed(batch).map_err(inference_error))
                .collect(),
            Engine::Candle(model) => token_ids
                .chunks(CANDLE_BATCH_SIZE)
                .map(|batch| model.embed(batch).map_err(inference_error))
                .collect(),
        };
        normalise_rows(embeddings?.concat(), self.dimensions)
    }
}

fn inference_error(cause: candle_core::Error) -> Error {
    Error::Inference(describe(&cause))
}

/// Splits `values` into rows of `dimensions` numbers, and scales each row to unit norm.
fn normalise_rows(values: Vec<f32>, dimensions: usize) -> Result<Array2<f32>, Error> {
    let shape = (values.len() / dimensions, dimensions);
    let mut rows = Array2::from_shape_vec(shape, values)
        .map_err(|cause| Error::Inference(cause.to_string()))?;

    for mut row in rows.outer_iter_mut() {
        let norm = row.dot(&row).sqrt();
        if !norm.is_normal() {
            let cause = "an embedding is zero or not finite; check the model's weights";
            return Err(Error::Inference(cause.into()));
        }
        row /= norm;
    }
    Ok(rows)
}
