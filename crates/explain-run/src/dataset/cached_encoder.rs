//! The encoder behind the cache: only what is missing is computed, and each result is kept at once.

use std::path::Path;
use std::sync::{Arc, Once, OnceLock};

use clip_embed::{Checkpoint, Encoder, ImageTower, TextTower};
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, aview1};

use crate::cache::{Cache, Key};
use explain_model::{Calibration, EncoderIdentity};
use crate::{Context, EncoderConfig, Result};

/// Texts embedded between two writes to the cache.
const TEXT_BATCH: usize = 64;

/// An [`Encoder`] behind the embedding cache. It embeds pictures and texts as unit-norm rows.
#[derive(Clone)]
pub struct CachedEncoder {
    encoder: Encoder,
    settings: EncoderConfig,
    cache: Option<Arc<Cache>>,
    /// Present when work goes on past a cache that fails, with one warning.
    cache_warning: Option<Arc<Once>>,
    image_tower: Arc<OnceLock<ImageTower>>,
    pub(super) context: Context,
}

impl CachedEncoder {
    /// Finds or downloads the model. Its weights are loaded when something is missing from the cache.
    pub fn new(config: &EncoderConfig, context: &Context) -> Result<Self> {
        let cache = Some(Arc::new(context.open_cache()?));
        Ok(Self { cache, ..Self::uncached(config, context)? })
    }

    /// One that goes on without the cache wherever that fails.
    pub fn with_optional_cache(config: &EncoderConfig, context: &Context) -> Result<Self> {
        let encoder =
            Self { cache_warning: Some(Once::new().into()), ..Self::uncached(config, context)? };
        Ok(Self { cache: encoder.tolerate(context.open_cache())?.map(Arc::new), ..encoder })
    }

    /// One that neither reads nor writes the embedding cache.
    pub fn uncached(config: &EncoderConfig, context: &Context) -> Result<Self> {
        let (mut settings, context) = (config.clone(), context.clone());
        let checkpoint = match config.folder(Path::new("")) {
            Some(folder) => Checkpoint::open(&folder)?,
            None => {
                let report = |download: clip_embed::Download| {
                    context.downloading(download.file, download.done, download.total)
                };
                let listener = context.clone();
                let hub = context.hub.clone().on_warning(move |warning| listener.warn(warning));
                settings.model = clip_embed::full_name(&config.model).into();
                hub.checkpoint(&config.model, config.revision.as_deref(), &report)?
            }
        };
        settings.revision = checkpoint.commit().map(String::from);
        let encoder = Encoder::new(checkpoint, config.precision, config.backend)?;
        settings.precision = encoder.precision();
        let (cache, cache_warning, image_tower) = Default::default();
        Ok(Self { encoder, settings, cache, cache_warning, image_tower, context })
    }

    /// The same loaded model, reporting to another context.
    pub fn with_context(&self, context: &Context) -> Self {
        Self { context: context.clone(), ..self.clone() }
    }

    /// The config, with its revision and precision settled.
    pub fn settings(&self) -> &EncoderConfig {
        &self.settings
    }

    /// A text that differs whenever the weights, the backend or the precision do.
    pub fn identity(&self) -> String {
        self.encoder.identity()
    }

    /// What a model keeps, to know this encoder again.
    pub fn for_model(&self) -> EncoderIdentity {
        EncoderIdentity {
            config: self.settings.clone(),
            fingerprint: self.checkpoint().fingerprint().into(),
        }
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        self.encoder.checkpoint()
    }

    pub fn shipped_calibration(&self) -> Option<Calibration> {
        Calibration::shipped(self.checkpoint().fingerprint())
    }

    /// Fails if ready embeddings of pictures or of texts are not this encoder's, as far as can be told.
    pub fn check_made(
        &self,
        pictures: Option<ArrayView2<f32>>,
        texts: Option<ArrayView2<f32>>,
    ) -> Result<()> {
        let calibration =
            (pictures.is_some() || texts.is_some()).then(|| self.shipped_calibration()).flatten();
        calibration.map_or(Ok(()), |known| known.check_cones(pictures, texts, &self.settings.model))
    }

    /// One row per text. A text that is too long for the model is cut, with a warning.
    pub fn texts(&self, texts: &[String]) -> Result<Array2<f32>> {
        let key = |text: &str| self.key(b"text", text.as_bytes());
        let mut rows = Array2::zeros((texts.len(), self.checkpoint().dimensions()));
        let mut missing = Vec::new();
        for (text, mut row) in texts.iter().zip(rows.outer_iter_mut()) {
            if !self.recall(key(text), &mut row)? {
                missing.push((text, row));
            }
        }
        let tower = (!missing.is_empty()).then(|| self.encoder.text_tower()).transpose()?;
        self.warn_of_long_texts(texts, tower.as_ref())?;
        if let Some(tower) = tower {
            let stage = self.context.stage("embedding texts", missing.len());
            for batch in missing.chunks_mut(TEXT_BATCH) {
                let embedded = tower.embed(&Vec::from_iter(batch.iter().map(|(text, _)| *text)))?;
                for ((text, row), vector) in batch.iter_mut().zip(embedded.outer_iter()) {
                    self.keep(key(text), vector, row)?;
                }
                stage.advance(batch.len())?;
            }
        }
        Ok(rows)
    }

    fn warn_of_long_texts(&self, texts: &[String], tower: Option<&TextTower>) -> Result<()> {
        // A tokenizer can take seconds to load, and most lists do not need one.
        let suspects =
            Vec::from_iter(texts.iter().filter(|text| !self.checkpoint().surely_reads(text)));
        let loaded = (tower.is_none() && !suspects.is_empty())
            .then(|| self.encoder.tokenizer())
            .transpose()?;
        let Some(tokenizer) = tower.map(TextTower::tokenizer).or(loaded.as_ref()) else {
            return Ok(());
        };
        for text in suspects {
            if tokenizer.encode(text)?.truncated {
                self.context.warn(&format!(
                    "\"{text}\" is longer than the model reads, so its end is cut; shorten it"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn has_image_tower(&self) -> bool {
        self.image_tower.get().is_some()
    }

    pub fn image_tower(&self) -> Result<&ImageTower> {
        if let Some(tower) = self.image_tower.get() {
            return Ok(tower);
        }
        let tower = self.encoder.image_tower()?;
        Ok(self.image_tower.get_or_init(|| tower))
    }

    pub(super) fn key(&self, kind: &[u8], content: &[u8]) -> Key {
        Key::of(&[self.encoder.identity().as_bytes(), kind, content])
    }

    fn tolerate<T>(&self, result: Result<T>) -> Result<Option<T>> {
        let (Err(error), Some(once)) = (&result, &self.cache_warning) else {
            return result.map(Some);
        };
        once.call_once(|| self.context.warn(&format!("going on without the cache: {error}")));
        Ok(None)
    }

    /// Nothing, if there is no cache or it may fail and did.
    pub(super) fn with_cache<T>(
        &self,
        work: impl FnOnce(&Cache) -> Result<T>,
    ) -> Result<Option<T>> {
        self.cache.as_ref().map_or(Ok(None), |cache| self.tolerate(work(cache)))
    }

    pub(super) fn recall(&self, key: Key, row: &mut ArrayViewMut1<f32>) -> Result<bool> {
        let found = self.with_cache(|cache| cache.get(key))?.flatten();
        let found = found.filter(|vector| vector.len() == row.len());
        Ok(found.map(|vector| row.assign(&aview1(&vector))).is_some())
    }

    pub(super) fn keep(
        &self,
        key: Key,
        vector: ArrayView1<f32>,
        row: &mut ArrayViewMut1<f32>,
    ) -> Result<()> {
        row.assign(&vector);
        self.with_cache(|cache| cache.put(key, vector.iter().copied())).map(drop)
    }
}
