//! Embeds many pictures through the cache, going on past those that cannot be read.

use clip_embed::{ImageTower, Regions};
use image_sets::Picture;
use ndarray::{Array2, ArrayViewMut1};
use rayon::prelude::*;

use super::CachedEncoder;
use super::sketch::Sketch;
use crate::Result;
use crate::cache::Key;
use explain_model::{RegionSource, Signals};
use explain_numeric::parallel;

/// What a caller needs beside the embeddings.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    /// The first unreadable picture ends the work.
    pub strict: bool,
    /// Each picture's regions.
    pub regions: bool,
    /// Those may be without their traces, as an earlier release cached them.
    pub untraced: bool,
    /// Each new picture is sketched into the cache while it is decoded, to find its copies later.
    pub sketches: bool,
}

/// A row per picture. The rows of those that could not be read are zero.
pub struct EmbeddedPictures {
    pub signals: Signals,
    /// The index of each picture that could not be read, in order, and why.
    pub unreadable: Vec<(usize, image_sets::Error)>,
    /// A hash of each picture's file.
    pub contents: Vec<u64>,
}

impl EmbeddedPictures {
    /// The embeddings.
    pub fn rows(&self) -> Array2<f32> {
        self.signals.embeddings.to_owned()
    }

    /// A readable picture's regions, if they were asked for.
    pub fn regions(&self, index: usize) -> Result<Regions> {
        self.signals.regions()?.get(index)
    }

    /// The indices of the pictures that could be read.
    pub fn readable(&self) -> Vec<usize> {
        let is_readable =
            |row: &usize| self.unreadable.binary_search_by_key(row, |(row, _)| *row).is_err();
        (0..self.contents.len()).filter(is_readable).collect()
    }
}

/// One picture on its way.
struct Slot<'a> {
    picture: &'a Picture,
    row: ArrayViewMut1<'a, f32>,
    content: u128,
    is_done: bool,
    error: Option<image_sets::Error>,
    /// Held only if the cache does not hold them.
    regions: Option<Regions>,
}

impl Slot<'_> {
    fn decode(&mut self, needs: Needs) -> Result<Option<image::RgbImage>> {
        match self.picture.read().and_then(|content| Ok((content.decode()?, content.hash()))) {
            Ok((image, content)) => {
                self.content = content;
                return Ok(Some(image));
            }
            Err(error) if needs.strict => return Err(error.into()),
            Err(error) => (self.error, self.is_done) = (Some(error), true),
        }
        Ok(None)
    }
}

impl CachedEncoder {
    /// One row per picture. If some are unreadable, the last is the error and the others are warnings.
    pub fn pictures(&self, pictures: &[Picture]) -> Result<Array2<f32>> {
        let EmbeddedPictures { signals, mut unreadable, .. } =
            self.embed(pictures, Needs::default())?;
        let last = unreadable.pop();
        unreadable.iter().for_each(|(_, error)| self.context.warn(&error.to_string()));
        last.map_or(Ok(signals.embeddings.into_owned()), |(_, error)| Err(error.into()))
    }

    /// Fails at the first picture that cannot be read.
    pub fn signals(&self, pictures: &[Picture], regions: bool) -> Result<Signals> {
        Ok(self.embed(pictures, Needs { strict: true, regions, ..Needs::default() })?.signals)
    }

    /// Regions take 25 kB a picture. They stay in the cache if there is one, and else in memory.
    pub fn embed(&self, pictures: &[Picture], needs: Needs) -> Result<EmbeddedPictures> {
        let mut rows = Array2::zeros((pictures.len(), self.checkpoint().dimensions()));
        let slot = |(picture, row)| {
            let (content, is_done, error, regions) = Default::default();
            Slot { picture, row, content, is_done, error, regions }
        };
        let mut slots = Vec::from_iter(pictures.iter().zip(rows.outer_iter_mut()).map(slot));
        let stage = self.context.stage("looking up images", slots.len());
        parallel::try_map(&mut slots, |slot| {
            self.look_up(slot, needs).and_then(|()| stage.advance(1))
        })?;
        // The weights take a while to load, so they wait until there is a picture to embed.
        for slot in slots.iter_mut().filter(|slot| !slot.is_done && !self.has_image_tower()) {
            if slot.decode(needs)?.is_some() {
                break;
            }
        }
        let mut missing = Vec::from_iter(slots.iter_mut().filter(|slot| !slot.is_done));
        if !missing.is_empty() {
            let (tower, stage) =
                (self.image_tower()?, self.context.stage("embedding images", missing.len()));
            // Each thread decodes its own pictures, so decoding overlaps the others' inference.
            missing.chunks_mut(tower.batch_size()).par_bridge().try_for_each(|batch| {
                self.embed_batch(tower, batch, needs).and_then(|()| stage.advance(batch.len()))
            })?;
        }
        let errors = slots.iter_mut().map(|slot| slot.error.take()).enumerate();
        let unreadable = errors.filter_map(|(index, error)| Some((index, error?))).collect();
        let contents = slots.iter().map(|slot| slot.content as u64).collect();
        let regions = needs.regions.then(|| self.region_source(slots, needs));
        let signals = Signals::new(rows, regions);
        Ok(EmbeddedPictures { signals, unreadable, contents })
    }

    /// Regions that the cache has lost since are computed again.
    fn region_source(&self, slots: Vec<Slot>, needs: Needs) -> RegionSource {
        let kept = Vec::from_iter(
            slots.into_iter().map(|slot| (slot.picture.clone(), slot.content, slot.regions)),
        );
        let encoder = self.clone();
        RegionSource::new(move |row| {
            let (picture, content, held) = &kept[row];
            let recalled = || encoder.recall_regions(*content, needs).transpose();
            held.clone().map(Ok).or_else(recalled).unwrap_or_else(|| {
                let image = picture.read()?.decode()?;
                Ok(encoder.image_tower()?.embed_with_regions(&[image])?.1.remove(0))
            })
        })
    }

    fn look_up(&self, slot: &mut Slot, needs: Needs) -> Result<()> {
        if let Some(Ok(content)) = self.with_cache(|_| Ok(slot.picture.read()))? {
            slot.content = content.hash();
            slot.is_done = self.recall(self.picture_key(slot.content), &mut slot.row)?
                && (!needs.regions || self.recall_regions(slot.content, needs)?.is_some());
        }
        Ok(())
    }

    fn embed_batch(&self, tower: &ImageTower, batch: &mut [&mut Slot], needs: Needs) -> Result<()> {
        let decoded = batch.iter_mut().filter_map(|slot| slot.decode(needs).transpose());
        let images: Vec<_> = decoded.collect::<Result<_, _>>()?;
        let (rows, regions) = if needs.regions {
            tower.embed_with_regions(&images)?
        } else {
            (tower.embed(&images)?, Vec::new())
        };
        let (mut regions, slots) =
            (regions.into_iter(), batch.iter_mut().filter(|slot| !slot.is_done));
        for ((slot, row), image) in slots.zip(rows.outer_iter()).zip(&images) {
            if needs.sketches {
                self.with_cache(|cache| {
                    cache.put_bytes(Sketch::key(row), Sketch::of(image).to_bytes())
                })?;
            }
            if let Some(regions) = regions.next() {
                let stored = self.with_cache(|cache| {
                    cache.put_bytes(self.regions_key(2, slot.content), regions.to_bytes())
                })?;
                slot.regions = stored.is_none().then_some(regions);
            }
            self.keep(self.picture_key(slot.content), row, &mut slot.row)?;
        }
        Ok(())
    }

    fn picture_key(&self, content: u128) -> Key {
        self.key(b"image", &content.to_le_bytes())
    }

    fn regions_key(&self, format: u8, content: u128) -> Key {
        self.key(format!("regions {format}").as_bytes(), &content.to_le_bytes())
    }

    fn recall_regions(&self, content: u128, needs: Needs) -> Result<Option<Regions>> {
        let get = |format| {
            self.with_cache(|cache| cache.get_bytes(self.regions_key(format, content)))
                .map(Option::flatten)
        };
        let bytes = match get(2)? {
            None if needs.untraced => get(1)?,
            found => found,
        };
        Ok(bytes.and_then(|bytes| Regions::from_bytes(&bytes)))
    }
}
