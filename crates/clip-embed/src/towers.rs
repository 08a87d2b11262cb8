use image::RgbImage;
use ndarray::Array2;
use rayon::prelude::*;

use crate::architecture::Architecture;
use crate::error::describe;
use crate::patches::Parts;
use crate::preprocess::Preprocessor;
use crate::rollout::trace;
use crate::{Error, Regions, Tokenizer, stock, tuned};

/// Inputs per call of a candle model.
const STOCK_BATCH: usize = 16;
/// Tokens that a thread takes at once: enough to pay for reading the weights, few enough for its cache.
const TUNED_TOKENS: usize = 256;

pub(crate) enum Engine<T> {
    Tuned(T),
    Stock(stock::Tower),
}

/// The half of a model that embeds images.
pub struct ImageTower {
    pub(crate) engine: Engine<tuned::Vision>,
    pub(crate) architecture: Architecture,
    pub(crate) preprocessor: Preprocessor,
}

impl ImageTower {
    /// The fewest images per call that run at full speed when every thread makes calls of its own.
    pub fn batch_size(&self) -> usize {
        match self.engine {
            Engine::Tuned(_) => 1,
            Engine::Stock(_) => STOCK_BATCH,
        }
    }

    /// One unit-norm row per image, computed on the current rayon pool.
    pub fn embed(&self, images: &[RgbImage]) -> Result<Array2<f32>, Error> {
        let planes = |image| self.preprocessor.planes(image);
        let rows: Result<Vec<_>, Error> = match &self.engine {
            Engine::Tuned(tower) => {
                images.par_iter().map(|image| Ok(tower.embed(&planes(image)?))).collect()
            }
            Engine::Stock(tower) => {
                let batch = |images| {
                    let planes: Result<Vec<_>, _> =
                        <[RgbImage]>::par_iter(images).map(planes).collect();
                    tower.embed_images(&planes?, self.architecture.image_size).map_err(failed)
                };
                images.chunks(STOCK_BATCH).map(batch).collect()
            }
        };
        unit_rows(rows?.concat(), self.architecture.dimensions)
    }

    /// The rows that [`embed`](Self::embed) gives, and each image's regions.
    pub fn embed_with_regions(
        &self,
        images: &[RgbImage],
    ) -> Result<(Array2<f32>, Vec<Regions>), Error> {
        let planes = |image| self.preprocessor.planes(image);
        let parts: Result<Option<Vec<Parts>>, Error> = match &self.engine {
            _ if !self.preprocessor.never_crops() => Ok(None),
            Engine::Tuned(tower) => {
                images.par_iter().map(|image| Ok(tower.embed_parts(&planes(image)?))).collect()
            }
            Engine::Stock(tower) => {
                let batch = |images| {
                    let planes: Result<Vec<_>, _> =
                        <[RgbImage]>::par_iter(images).map(planes).collect();
                    tower.embed_parts(&planes?, self.architecture.image_size).map_err(failed)
                };
                let batches: Result<Option<Vec<_>>, Error> =
                    images.chunks(STOCK_BATCH).map(batch).collect();
                Ok(batches?.map(|batches| batches.into_iter().flatten().collect()))
            }
        };
        let (dimensions, mut rows, mut all) =
            (self.architecture.dimensions, Vec::new(), Vec::new());
        for Parts { embedding, regions, owners, detail, flows } in parts?.ok_or(Error::NoRegions)? {
            rows.extend(embedding);
            let regions = unit_rows(regions, dimensions)?;
            let traces = trace(&flows, &owners, regions.nrows());
            let regions = Regions::new(&regions, &owners, &detail)
                .and_then(|plain| plain.with_traces(&traces));
            all.push(regions.ok_or(Error::NoRegions)?);
        }
        Ok((unit_rows(rows, dimensions)?, all))
    }
}

/// The half of a model that embeds texts.
pub struct TextTower {
    pub(crate) engine: Engine<tuned::Text>,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) dimensions: usize,
}

impl TextTower {
    /// The tokenizer that it reads with.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// One unit-norm row per text, computed on the current rayon pool.
    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Array2<f32>, Error> {
        let ids = texts.iter().map(|text| Ok(self.tokenizer.encode(text.as_ref())?.ids));
        let ids = ids.collect::<Result<Vec<_>, Error>>()?;
        let rows: Result<Vec<_>, Error> = match &self.engine {
            Engine::Tuned(tower) => {
                let tokens: usize = ids.iter().map(Vec::len).sum();
                let group = (TUNED_TOKENS * ids.len() / tokens.max(1)).max(1);
                ids.par_chunks(group)
                    .with_max_len(1)
                    .map(|ids| tower.embed(ids).map_err(failed))
                    .collect()
            }
            Engine::Stock(tower) => {
                ids.chunks(STOCK_BATCH).map(|ids| tower.embed_texts(ids).map_err(failed)).collect()
            }
        };
        unit_rows(rows?.concat(), self.dimensions)
    }
}

fn failed(cause: candle_core::Error) -> Error {
    Error::Inference(describe(&cause))
}

fn unit_rows(values: Vec<f32>, dimensions: usize) -> Result<Array2<f32>, Error> {
    let shape = (values.len() / dimensions, dimensions);
    let mut rows = Array2::from_shape_vec(shape, values)
        .map_err(|cause| Error::Inference(cause.to_string()))?;
    for mut row in rows.outer_iter_mut() {
        let norm = row.dot(&row).sqrt();
        if !norm.is_normal() {
            return Err(Error::Inference(
                "an embedding is zero or not finite; check the model's weights".into(),
            ));
        }
        row /= norm;
    }
    Ok(rows)
}
