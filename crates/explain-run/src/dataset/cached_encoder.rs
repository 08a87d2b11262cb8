//! The encoder behind the cache. It computes only what is missing, and stores each result at once.

use std::path::Path;
use std::sync::{Arc, Once, OnceLock};

use clip_embed::{Checkpoint, Download, Encoder, ImageTower, TextTower, full_name};
use explain_base::{Error, Result};
use explain_model::{Calibration, EncoderConfig, EncoderIdentity};
use image::RgbImage;
use image_sets::Content;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, aview1};

use crate::cache::{Cache, Key};
use crate::context::Context;

/// The number of texts that are embedded between two writes to the cache.
const TEXT_BATCH: usize = 64;

/// An [`Encoder`] behind the embedding cache. It embeds pictures and texts as unit-norm rows.
///
/// Clones share the cache and the loaded weights.
#[derive(Clone)]
pub struct CachedEncoder {
    encoder: Encoder,
    settings: EncoderConfig,
    cache: Option<Arc<Cache>>,
    /// If this is present, a failure of the cache is no error, and gives one warning in all.
    cache_warning: Option<Arc<Once>>,
    image_tower: Arc<OnceLock<ImageTower>>,
    /// Only searches keep this loaded. A run embeds all its texts at once, and frees the memory.
    text_tower: Arc<OnceLock<TextTower>>,
    pub(super) context: Context,
}

/// A text that is not in the cache, with the row that its embedding belongs in.
struct MissingText<'a> {
    text: &'a String,
    row: ArrayViewMut1<'a, f32>,
}

impl CachedEncoder {
    /// Finds or downloads the model. Its weights are not loaded until something must be embedded.
    pub fn new(config: &EncoderConfig, context: &Context) -> Result<Self> {
        let cache = Arc::new(context.open_cache()?);
        Ok(Self { cache: Some(cache), ..Self::uncached(config, context)? })
    }

    /// Does what [`new`](Self::new) does, but a cache that fails gives a warning and not an error.
    pub fn with_optional_cache(config: &EncoderConfig, context: &Context) -> Result<Self> {
        let mut encoder = Self::uncached(config, context)?;
        encoder.cache_warning = Some(Arc::new(Once::new()));
        encoder.cache = encoder.tolerate_cache_failure(context.open_cache())?.map(Arc::new);
        Ok(encoder)
    }

    /// Does what [`new`](Self::new) does, but never reads or writes the embedding cache.
    pub fn uncached(config: &EncoderConfig, context: &Context) -> Result<Self> {
        let mut settings = config.clone();
        let checkpoint = match config.folder(Path::new("")) {
            Some(folder) => Checkpoint::open(&folder)?,
            None => {
                settings.model = full_name(&config.model).into();
                fetch_checkpoint(config, context)?
            }
        };
        settings.revision = checkpoint.commit().map(String::from);

        let encoder = Encoder::new(checkpoint, config.precision, config.backend)?;
        settings.precision = encoder.precision();
        if let Some(cause) = encoder.gpu_failure() {
            context.warn(&format!(
                "the encoder runs on the CPU, because no GPU could be opened ({cause}); check the \
                 GPU and its driver"
            ));
        }

        Ok(Self {
            encoder,
            settings,
            cache: None,
            cache_warning: None,
            image_tower: Arc::default(),
            text_tower: Arc::default(),
            context: context.clone(),
        })
    }

    /// Returns the same loaded model, reporting to another context.
    pub fn with_context(&self, context: &Context) -> Self {
        Self { context: context.clone(), ..self.clone() }
    }

    /// Returns the encoder's config, with the revision and the precision that are in use.
    pub fn settings(&self) -> &EncoderConfig {
        &self.settings
    }

    /// Returns a text that differs whenever the weights, the backend or the precision do.
    pub fn identity(&self) -> String {
        self.encoder.identity()
    }

    /// Returns what a trained model keeps in order to recognise this encoder later.
    pub fn for_model(&self) -> EncoderIdentity {
        EncoderIdentity {
            config: self.settings.clone(),
            fingerprint: self.checkpoint().fingerprint().into(),
        }
    }

    /// Returns the encoder's files, which give its dimensions and its fingerprint.
    pub fn checkpoint(&self) -> &Checkpoint {
        self.encoder.checkpoint()
    }

    /// Returns the calibration that is built into the program for these weights, if there is one.
    pub fn shipped_calibration(&self) -> Option<Calibration> {
        Calibration::shipped(self.checkpoint().fingerprint())
    }

    /// Fails if embeddings that the user supplied, of pictures or of texts, come from another
    /// encoder. This can only be told for an encoder with a built-in calibration.
    pub fn check_made(
        &self,
        pictures: Option<ArrayView2<f32>>,
        texts: Option<ArrayView2<f32>>,
    ) -> Result<()> {
        if pictures.is_none() && texts.is_none() {
            return Ok(());
        }

        match self.shipped_calibration() {
            Some(calibration) => calibration.check_cones(pictures, texts, &self.settings.model),
            None => Ok(()),
        }
    }

    /// Embeds each text as a row. A text that is too long for the model is cut, with a warning.
    pub fn texts(&self, texts: &[String]) -> Result<Array2<f32>> {
        let mut rows = Array2::zeros((texts.len(), self.checkpoint().dimensions()));

        let mut missing = Vec::new();
        for (text, mut row) in texts.iter().zip(rows.outer_iter_mut()) {
            if !self.read_cached_row(self.text_key(text), &mut row)? {
                missing.push(MissingText { text, row });
            }
        }

        if missing.is_empty() {
            self.warn_of_long_texts(texts, None)?;
        } else {
            let tower = self.encoder.text_tower()?;
            self.warn_of_long_texts(texts, Some(&tower))?;
            self.embed_texts(&tower, &mut missing)?;
        }
        Ok(rows)
    }

    /// Embeds the words of a search. They are not cached, so they leave no trace on the disk.
    pub fn search_words(&self, words: &str) -> Result<Array1<f32>> {
        if words.trim().is_empty() {
            return Err(Error::Config("there is nothing to search for; give a few words".into()));
        }

        let tower = self.text_tower()?;
        if tower.tokenizer().encode(words)?.truncated {
            return Err(Error::Config(
                "that is longer than the encoder reads; search for a few words".into(),
            ));
        }
        Ok(tower.embed(&[words])?.row(0).to_owned())
    }

    /// Returns the half of the encoder that embeds texts, loading its weights the first time.
    pub fn text_tower(&self) -> Result<&TextTower> {
        if let Some(tower) = self.text_tower.get() {
            return Ok(tower);
        }

        let tower = self.encoder.text_tower()?;
        Ok(self.text_tower.get_or_init(|| tower))
    }

    /// Fills the rows of the missing texts, and stores them in the cache.
    fn embed_texts(&self, tower: &TextTower, missing: &mut [MissingText]) -> Result<()> {
        let stage = self.context.stage("embedding texts", missing.len());

        for batch in missing.chunks_mut(TEXT_BATCH) {
            let texts: Vec<&String> = batch.iter().map(|missing| missing.text).collect();
            let embeddings = tower.embed(&texts)?;

            for (missing, embedding) in batch.iter_mut().zip(embeddings.outer_iter()) {
                missing.row.assign(&embedding);
                self.cache_row(self.text_key(missing.text), embedding)?;
            }
            stage.advance(batch.len())?;
        }
        Ok(())
    }

    /// Warns of each text that the model cuts short. `tower` is given if it is loaded already.
    fn warn_of_long_texts(&self, texts: &[String], tower: Option<&TextTower>) -> Result<()> {
        // A tokenizer can take seconds to load, and most texts are clearly short enough.
        let possibly_long: Vec<&String> =
            texts.iter().filter(|text| !self.checkpoint().surely_reads(text)).collect();
        if possibly_long.is_empty() {
            return Ok(());
        }

        let tokenizer = match tower {
            Some(tower) => tower.tokenizer(),
            None => &self.encoder.tokenizer()?,
        };
        for text in possibly_long {
            if tokenizer.encode(text)?.truncated {
                self.context.warn(&format!(
                    "\"{text}\" is longer than the model reads, so its end is cut; shorten it"
                ));
            }
        }
        Ok(())
    }

    /// Returns the half of the encoder that embeds pictures, loading its weights the first time.
    pub fn image_tower(&self) -> Result<&ImageTower> {
        if let Some(tower) = self.image_tower.get() {
            return Ok(tower);
        }

        let tower = self.encoder.image_tower()?;
        Ok(self.image_tower.get_or_init(|| tower))
    }

    /// Returns whether the image tower's weights are loaded.
    pub(super) fn has_image_tower(&self) -> bool {
        self.image_tower.get().is_some()
    }

    /// Returns whether the encoder runs on a GPU.
    pub fn uses_gpu(&self) -> bool {
        self.encoder.uses_gpu()
    }

    /// Returns the side to which a large picture may be reduced while it is decoded.
    pub(super) fn min_picture_side(&self) -> Option<u32> {
        self.encoder.min_picture_side()
    }

    pub(super) fn has_cache(&self) -> bool {
        self.cache.is_some()
    }

    /// Returns the cache's key for this encoder's output of some `kind`, such as `text`.
    pub(super) fn key(&self, kind: &[u8], content: &[u8]) -> Key {
        Key::of(&[self.encoder.identity().as_bytes(), kind, content])
    }

    fn text_key(&self, text: &str) -> Key {
        self.key(b"text", text.as_bytes())
    }

    /// Runs `work` on the cache. Returns `None` if there is no cache, or an optional one failed.
    pub(super) fn with_cache<T>(
        &self,
        work: impl FnOnce(&Cache) -> Result<T>,
    ) -> Result<Option<T>> {
        match &self.cache {
            Some(cache) => self.tolerate_cache_failure(work(cache)),
            None => Ok(None),
        }
    }

    /// Turns an error into `None` and a warning, if the cache is optional.
    fn tolerate_cache_failure<T>(&self, result: Result<T>) -> Result<Option<T>> {
        let error = match result {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        let Some(warning) = &self.cache_warning else { return Err(error) };

        warning.call_once(|| self.context.warn(&format!("going on without the cache: {error}")));
        Ok(None)
    }

    /// Fills `row` from the cache, and returns whether the cache had an embedding for it.
    pub(super) fn read_cached_row(&self, key: Key, row: &mut ArrayViewMut1<f32>) -> Result<bool> {
        match self.with_cache(|cache| cache.get(key))?.flatten() {
            Some(embedding) if embedding.len() == row.len() => {
                row.assign(&aview1(&embedding));
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Stores an embedding in the cache, if there is one.
    pub(super) fn cache_row(&self, key: Key, embedding: ArrayView1<f32>) -> Result<()> {
        self.with_cache(|cache| cache.put(key, embedding.iter().copied()))?;
        Ok(())
    }
}

/// Decodes a picture with at least `min_side` pixels a side, or else with all of them.
pub(super) fn decode(
    content: &Content,
    min_side: Option<u32>,
) -> Result<RgbImage, image_sets::Error> {
    match min_side {
        Some(side) => content.decode_reduced(side),
        None => content.decode(),
    }
}

/// Finds a model in Hugging Face's cache, or downloads it with reports of progress.
fn fetch_checkpoint(config: &EncoderConfig, context: &Context) -> Result<Checkpoint> {
    let listener = context.clone();
    let hub = context.hub.clone().on_warning(move |warning| listener.warn(warning));

    let report =
        |download: Download| context.downloading(download.file, download.done, download.total);
    Ok(hub.checkpoint(&config.model, config.revision.as_deref(), &report)?)
}
