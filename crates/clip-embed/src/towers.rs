//! The two halves of a loaded model, which batch their inputs for either backend.

use image::RgbImage;
use ndarray::Array2;
use rayon::prelude::*;

use crate::architecture::Architecture;
use crate::error::describe;
use crate::patches::ImageFeatures;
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
