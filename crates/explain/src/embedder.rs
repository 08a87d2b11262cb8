//! The encoder behind the cache: only what is missing is computed, and each result is kept at once.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use clip_embed::{Checkpoint, Encoder, ImageTower};
use image_sets::{Content, Picture};
use ndarray::{Array2, ArrayViewMut1, aview1};
use rayon::prelude::*;

use crate::store::cache::{Cache, Key};
use crate::{Context, EncoderConfig, Error};

/// Texts embedded between two writes to the cache.
const TEXT_BATCH: usize = 64;
/// A text shorter than this fits any real model's context, so checking it needs no tokenizer.
const SHORT_TEXT_BYTES: usize = 36;

/// Embeds pictures and texts as unit-norm rows.
#[derive(Clone)]
pub struct Embedder {
    encoder: Encoder,
    settings: EncoderConfig,
    cache: Option<Arc<Cache>>,
    image_tower: Arc<OnceLock<ImageTower>>,
    context: Context,
}

/// A row per picture. Rows of the pictures that could not be read are zero.
#[non_exhaustive]
pub struct EmbeddedPictures {
    /// In the order of the pictures.
    pub rows: Array2<f32>,
    /// The place of each picture that could not be read, in order, and why.
    pub unreadable: Vec<(usize, image_sets::Error)>,
}

type Slot<'a> = (usize, ArrayViewMut1<'a, f32>);

impl Embedder {
    /// Finds or downloads the model. Its weights are loaded when something is missing from the cache.
    pub fn new(config: &EncoderConfig, context: &Context) -> Result<Self, Error> {
        Ok(Self {
            cache: Some(Arc::new(Cache::open(context)?)),
            ..Self::uncached(config, context)?
        })
    }

    /// An embedder that neither reads nor writes the embedding cache.
    pub fn uncached(config: &EncoderConfig, context: &Context) -> Result<Self, Error> {
        let mut settings = config.clone();
        let checkpoint = match config.folder(Path::new("")) {
            Some(folder) => Checkpoint::open(&folder)?,
            None => {
                let report = |download: clip_embed::Download| {
                    context.downloading(download.file, download.done, download.total)
                };
                context.hub.checkpoint(&config.model, config.revision.as_deref(), &report)?
            }
        };
        settings.revision = checkpoint.commit().map(String::from);
        let encoder = Encoder::new(checkpoint, config.precision, config.backend)?;
        settings.precision = encoder.precision();
        Ok(Self {
            encoder,
            settings,
            cache: None,
            image_tower: Arc::default(),
            context: context.clone(),
        })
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

    pub(crate) fn checkpoint(&self) -> &Checkpoint {
        self.encoder.checkpoint()
    }

    /// One row per picture. If some are unreadable, the last is the error and the others are warnings.
    pub fn pictures(&self, pictures: &[Picture]) -> Result<Array2<f32>, Error> {
        let EmbeddedPictures { rows, mut unreadable } = self.readable_pictures(pictures)?;
        let last = unreadable.pop();
        unreadable.iter().for_each(|(_, error)| self.context.warn(&error.to_string()));
        last.map_or(Ok(rows), |(_, error)| Err(error.into()))
    }

    /// One row per text. A text that is too long for the model is cut, with a warning.
    pub fn texts(&self, texts: &[String]) -> Result<Array2<f32>, Error> {
        self.warn_of_long_texts(texts)?;
        let key = |index: usize| self.key(b"text", texts[index].as_bytes());
        let mut rows = Array2::zeros((texts.len(), self.checkpoint().dimensions()));
        let mut missing = Vec::new();
        for (index, mut row) in rows.outer_iter_mut().enumerate() {
            if !self.recall(key(index), &mut row)? {
                missing.push((index, row));
            }
        }
        if !missing.is_empty() {
            let tower = self.encoder.text_tower()?;
            let stage = self.context.stage("embedding texts", missing.len());
            for batch in missing.chunks_mut(TEXT_BATCH) {
                let embedded = tower
                    .embed(&batch.iter().map(|(index, _)| &texts[*index]).collect::<Vec<_>>())?;
                self.keep(batch.iter_mut().map(|(index, row)| (key(*index), row)), &embedded)?;
                stage.advance(batch.len())?;
            }
        }
        Ok(rows)
    }

    /// Goes on past the pictures that cannot be read.
    pub fn readable_pictures(&self, pictures: &[Picture]) -> Result<EmbeddedPictures, Error> {
        self.embed_pictures(pictures, false)
    }

    /// With `strict`, the first unreadable picture ends the work.
    pub(crate) fn embed_pictures(
        &self,
        pictures: &[Picture],
        strict: bool,
    ) -> Result<EmbeddedPictures, Error> {
        let mut rows = Array2::zeros((pictures.len(), self.checkpoint().dimensions()));
        let mut missing = self.uncached_slots(pictures, &mut rows)?;
        // The weights take a while to load, so they wait until there is a picture to embed.
        let mut refused = Vec::new();
        for &(index, _) in &missing {
            match pictures[index].read().and_then(|content| content.decode()) {
                Ok(_) => break,
                Err(error) if strict => return Err(error.into()),
                Err(error) => refused.push((index, error)),
            }
        }
        missing.drain(..refused.len());
        let unreadable = Mutex::new(refused);
        if !missing.is_empty() {
            let tower = self.image_tower()?;
            let stage = self.context.stage("embedding images", missing.len());
            // Each thread decodes its own pictures, so decoding overlaps the others' inference.
            missing.chunks_mut(tower.batch_size()).par_bridge().try_for_each(|batch| {
                let (count, mut places, mut images) = (batch.len(), Vec::new(), Vec::new());
                for (index, row) in batch {
                    match pictures[*index]
                        .read()
                        .and_then(|content| Ok((self.picture_key(&content), content.decode()?)))
                    {
                        Ok((key, image)) => {
                            places.push((key, row));
                            images.push(image);
                        }
                        Err(error) if strict => return Err(error.into()),
                        Err(error) => {
                            unreadable.lock().expect("a push cannot panic").push((*index, error))
                        }
                    }
                }
                self.keep(places, &tower.embed(&images)?).and_then(|()| stage.advance(count))
            })?;
        }
        let mut unreadable = unreadable.into_inner().expect("a push cannot panic");
        unreadable.sort_by_key(|(index, _)| *index);
        Ok(EmbeddedPictures { rows, unreadable })
    }

    /// Fills the rows that the cache holds, and returns the others.
    fn uncached_slots<'r>(
        &self,
        pictures: &[Picture],
        rows: &'r mut Array2<f32>,
    ) -> Result<Vec<Slot<'r>>, Error> {
        let slots: Vec<Slot> = rows.outer_iter_mut().enumerate().collect();
        if self.cache.is_none() {
            return Ok(slots);
        }
        let stage = self.context.stage("looking up images", slots.len());
        let look_up = |(index, mut row): Slot<'r>| {
            let recalled =
                stage.advance(1).and(pictures[index].read().map_or(Ok(false), |content| {
                    self.recall(self.picture_key(&content), &mut row)
                }));
            recalled.map(|recalled| (!recalled).then_some((index, row))).transpose()
        };
        slots.into_par_iter().filter_map(look_up).collect()
    }

    fn image_tower(&self) -> Result<&ImageTower, Error> {
        if let Some(tower) = self.image_tower.get() {
            return Ok(tower);
        }
        let tower = self.encoder.image_tower()?;
        Ok(self.image_tower.get_or_init(|| tower))
    }

    fn key(&self, kind: &[u8], content: &[u8]) -> Key {
        Key::of(&[self.encoder.identity().as_bytes(), kind, content])
    }

    fn picture_key(&self, content: &Content) -> Key {
        self.key(b"image", &content.hash().to_le_bytes())
    }

    fn recall(&self, key: Key, row: &mut ArrayViewMut1<f32>) -> Result<bool, Error> {
        let Some(cache) = &self.cache else { return Ok(false) };
        let found = cache.get(key)?.filter(|vector| vector.len() == row.len());
        Ok(found.map(|vector| row.assign(&aview1(&vector))).is_some())
    }

    fn keep<'s, 'r: 's>(
        &self,
        places: impl IntoIterator<Item = (Key, &'s mut ArrayViewMut1<'r, f32>)>,
        embedded: &Array2<f32>,
    ) -> Result<(), Error> {
        for ((key, row), vector) in places.into_iter().zip(embedded.outer_iter()) {
            row.assign(&vector);
            if let Some(cache) = &self.cache {
                cache.put(key, vector.iter().copied())?;
            }
        }
        Ok(())
    }

    fn warn_of_long_texts(&self, texts: &[String]) -> Result<(), Error> {
        let suspects: Vec<_> = texts.iter().filter(|text| text.len() >= SHORT_TEXT_BYTES).collect();
        if !suspects.is_empty() {
            let tokenizer = self.encoder.tokenizer()?;
            for text in suspects {
                if tokenizer.encode(text)?.truncated {
                    self.context.warn(&format!(
                        "\"{text}\" is longer than the model reads, so its end is cut; shorten it"
                    ));
                }
            }
        }
        Ok(())
    }
}

impl concept_dict::TextEmbedder for Embedder {
    type Error = Error;

    fn embed_texts(&self, texts: &[String]) -> Result<Array2<f32>, Error> {
        self.texts(texts)
    }
}
