//! The encoder behind the cache: only what is missing is computed, and each result is kept at once.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use clip_embed::{Checkpoint, Encoder, ImageTower, Regions, TextTower};
use image_sets::Picture;
use ndarray::{Array2, ArrayView2, ArrayViewMut1, aview1};
use rayon::prelude::*;

use super::sketch::Sketch;
use super::tally::{Needs, RegionsWanted, Tally, in_order};
use crate::cache::{Cache, Key};
use crate::model::{Calibration, EncoderIdentity, outside_cone};
use crate::numeric::parallel;
use crate::{Context, EncoderConfig, Error, Unusable};

/// Texts embedded between two writes to the cache.
const TEXT_BATCH: usize = 64;

/// An [`Encoder`] behind the embedding cache. It embeds pictures and texts as unit-norm rows.
#[derive(Clone)]
pub struct CachedEncoder {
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
    /// Of each picture that could be read, in order, if they were asked for.
    pub regions: Vec<Regions>,
    /// A hash of each picture's file.
    pub(crate) contents: Vec<u64>,
}

impl EmbeddedPictures {
    /// The places of the pictures that could be read.
    pub(crate) fn readable(&self) -> Vec<usize> {
        let is_readable =
            |row: &usize| self.unreadable.binary_search_by_key(row, |(row, _)| *row).is_err();
        (0..self.rows.nrows()).filter(is_readable).collect()
    }
}

type Slot<'a> = (usize, ArrayViewMut1<'a, f32>);

impl CachedEncoder {
    /// Finds or downloads the model. Its weights are loaded when something is missing from the cache.
    pub fn new(config: &EncoderConfig, context: &Context) -> Result<Self, Error> {
        Ok(Self {
            cache: Some(Arc::new(context.open_cache()?)),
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
                let own = context.clone();
                let hub = context.hub.clone().on_warning(move |warning| own.warn(warning));
                settings.model = clip_embed::full_name(&config.model).into();
                hub.checkpoint(&config.model, config.revision.as_deref(), &report)?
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

    pub(crate) fn has_cache(&self) -> bool {
        self.cache.is_some()
    }

    /// Fails if these rows are not pictures from this encoder, as far as its calibration can tell.
    pub fn check_made(&self, rows: ArrayView2<f32>) -> Result<(), Error> {
        let calibration = Calibration::shipped(self.checkpoint().fingerprint());
        let mean =
            calibration.map(|own| own.picture_mean).filter(|mean| mean.len() == rows.ncols());
        match mean.map_or(0, |mean| outside_cone(mean.view(), rows)) {
            0 => Ok(()),
            count => {
                Err(Unusable::ForeignRows { count, own: Some(self.settings.model.clone()) }.into())
            }
        }
    }

    /// What a model keeps, to know this encoder again.
    pub(crate) fn for_model(&self) -> EncoderIdentity {
        let fingerprint = self.checkpoint().fingerprint().into();
        EncoderIdentity { config: self.settings.clone(), fingerprint }
    }

    pub(crate) fn checkpoint(&self) -> &Checkpoint {
        self.encoder.checkpoint()
    }

    /// One row per picture. If some are unreadable, the last is the error and the others are warnings.
    pub fn pictures(&self, pictures: &[Picture]) -> Result<Array2<f32>, Error> {
        let EmbeddedPictures { rows, mut unreadable, .. } = self.readable_pictures(pictures)?;
        let last = unreadable.pop();
        unreadable.iter().for_each(|(_, error)| self.context.warn(&error.to_string()));
        last.map_or(Ok(rows), |(_, error)| Err(error.into()))
    }

    /// One row per text. A text that is too long for the model is cut, with a warning.
    pub fn texts(&self, texts: &[String]) -> Result<Array2<f32>, Error> {
        let key = |index: usize| self.key(b"text", texts[index].as_bytes());
        let mut rows = Array2::zeros((texts.len(), self.checkpoint().dimensions()));
        let mut missing = Vec::new();
        for (index, mut row) in rows.outer_iter_mut().enumerate() {
            if !self.recall(key(index), &mut row)? {
                missing.push((index, row));
            }
        }
        let tower = (!missing.is_empty()).then(|| self.encoder.text_tower()).transpose()?;
        self.warn_of_long_texts(texts, tower.as_ref())?;
        if let Some(tower) = tower {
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

    /// As [`readable_pictures`](Self::readable_pictures), with their regions, which take 25 kB each.
    pub fn readable_pictures_with_regions(
        &self,
        pictures: &[Picture],
    ) -> Result<EmbeddedPictures, Error> {
        self.embed_pictures(pictures, Needs::regions_in_memory(false))
    }

    /// For a step of longer work, which reports its own progress.
    pub(super) fn quietly_with_regions(
        &self,
        pictures: &[Picture],
    ) -> Result<(Array2<f32>, Vec<Regions>), Error> {
        let quiet = self.with_context(&self.context.clone().on_event(|_| {}));
        quiet
            .embed_pictures(pictures, Needs::regions_in_memory(true))
            .map(|own| (own.rows, own.regions))
    }

    /// Goes on past the pictures that cannot be read.
    pub fn readable_pictures(&self, pictures: &[Picture]) -> Result<EmbeddedPictures, Error> {
        self.embed_pictures(pictures, Needs::default())
    }

    /// From the cache, unless it has lost them.
    pub(crate) fn regions_of(&self, picture: &Picture) -> Result<Regions, Error> {
        if let Some(regions) = self.recall_regions(picture.read()?.hash())? {
            return Ok(regions);
        }
        let needs = Needs::regions_in_memory(true);
        Ok(self.embed_pictures(std::slice::from_ref(picture), needs)?.regions.remove(0))
    }

    pub(crate) fn embed_pictures(
        &self,
        pictures: &[Picture],
        needs: Needs,
    ) -> Result<EmbeddedPictures, Error> {
        let mut rows = Array2::zeros((pictures.len(), self.checkpoint().dimensions()));
        let tally = Tally::new(needs, pictures.len());
        let mut missing = self.uncached_slots(pictures, &mut rows, &tally)?;
        // The weights take a while to load, so they wait until there is a picture to embed.
        let mut refused = 0;
        for &(index, _) in missing.iter().filter(|_| self.image_tower.get().is_none()) {
            let Err(error) = pictures[index].read().and_then(|content| content.decode()) else {
                break;
            };
            tally.refuse(index, error)?;
            refused += 1;
        }
        missing.drain(..refused);
        if !missing.is_empty() {
            let tower = self.image_tower()?;
            let stage = self.context.stage("embedding images", missing.len());
            // Each thread decodes its own pictures, so decoding overlaps the others' inference.
            missing.chunks_mut(tower.batch_size()).par_bridge().try_for_each(|batch| {
                self.embed_batch(tower, pictures, batch, &tally)?;
                stage.advance(batch.len())
            })?;
        }
        let (unreadable, regions) = (in_order(tally.unreadable), in_order(tally.regions));
        Ok(EmbeddedPictures {
            rows,
            unreadable,
            regions: regions.into_iter().map(|(_, own)| own).collect(),
            contents: tally.contents.into_iter().map(|hash| hash.into_inner()).collect(),
        })
    }

    fn embed_batch(
        &self,
        tower: &ImageTower,
        pictures: &[Picture],
        batch: &mut [Slot],
        tally: &Tally,
    ) -> Result<(), Error> {
        let (mut places, mut region_keys, mut images) = (Vec::new(), Vec::new(), Vec::new());
        for (index, row) in batch {
            match pictures[*index].read().and_then(|content| Ok((content.decode()?, content))) {
                Ok((image, content)) => {
                    let content = tally.hash(*index, &content);
                    places.push((self.picture_key(content), row));
                    region_keys.push((*index, self.regions_key(content)));
                    images.push(image);
                }
                Err(error) => tally.refuse(*index, error)?,
            }
        }
        let (embedded, regions) = match tally.needs.regions {
            RegionsWanted::None => (tower.embed(&images)?, Vec::new()),
            _ => tower.embed_with_regions(&images)?,
        };
        if let Some(cache) = self.cache.as_ref().filter(|_| tally.needs.sketches) {
            for (row, image) in embedded.outer_iter().zip(&images) {
                cache.put_bytes(Sketch::key(row), Sketch::of(image).to_bytes())?;
            }
        }
        for ((index, key), regions) in region_keys.into_iter().zip(regions) {
            self.cache.iter().try_for_each(|cache| cache.put_bytes(key, regions.to_bytes()))?;
            tally.offer(index, regions);
        }
        self.keep(places, &embedded)
    }

    /// Fills the rows that the cache holds, and returns the others.
    fn uncached_slots<'r>(
        &self,
        pictures: &[Picture],
        rows: &'r mut Array2<f32>,
        tally: &Tally,
    ) -> Result<Vec<Slot<'r>>, Error> {
        let slots: Vec<Slot> = rows.outer_iter_mut().enumerate().collect();
        if self.cache.is_none() {
            return Ok(slots);
        }
        let stage = self.context.stage("looking up images", slots.len());
        let is_cached = |(index, row): &mut Slot| {
            stage.advance(1)?;
            let Ok(content) = pictures[*index].read() else { return Ok(false) };
            let content = tally.hash(*index, &content);
            let has_row = self.recall(self.picture_key(content), row)?;
            if !has_row || tally.needs.regions == RegionsWanted::None {
                return Ok(has_row);
            }
            Ok(self.recall_regions(content)?.map(|regions| tally.offer(*index, regions)).is_some())
        };
        let look_up = |mut slot| is_cached(&mut slot).map(|found| (!found).then_some(slot));
        parallel::try_map(slots, look_up).map(|missing| missing.into_iter().flatten().collect())
    }

    pub(crate) fn image_tower(&self) -> Result<&ImageTower, Error> {
        if let Some(tower) = self.image_tower.get() {
            return Ok(tower);
        }
        let tower = self.encoder.image_tower()?;
        Ok(self.image_tower.get_or_init(|| tower))
    }

    fn key(&self, kind: &[u8], content: &[u8]) -> Key {
        Key::of(&[self.encoder.identity().as_bytes(), kind, content])
    }

    fn picture_key(&self, content: u128) -> Key {
        self.key(b"image", &content.to_le_bytes())
    }

    fn regions_key(&self, content: u128) -> Key {
        self.key(b"regions 1", &content.to_le_bytes())
    }

    fn recall_regions(&self, content: u128) -> Result<Option<Regions>, Error> {
        let Some(cache) = &self.cache else { return Ok(None) };
        Ok(cache
            .get_bytes(self.regions_key(content))?
            .and_then(|bytes| Regions::from_bytes(&bytes)))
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

    fn warn_of_long_texts(&self, texts: &[String], tower: Option<&TextTower>) -> Result<(), Error> {
        // A tokenizer can take seconds to load, and most lists do not need one.
        let suspects: Vec<_> =
            texts.iter().filter(|text| !self.checkpoint().surely_reads(text)).collect();
        if !suspects.is_empty() {
            let loaded;
            let tokenizer = match tower {
                Some(tower) => tower.tokenizer(),
                None => {
                    loaded = self.encoder.tokenizer()?;
                    &loaded
                }
            };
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

impl concept_dict::TextEmbedder for CachedEncoder {
    type Error = Error;

    fn embed_texts(&self, texts: &[String]) -> Result<Array2<f32>, Error> {
        self.texts(texts)
    }
}
