//! Embeds many pictures through the cache, going on past those that cannot be read.

use clip_embed::{ImageTower, Regions};
use explain_base::Result;
use explain_model::{RegionSource, Signals};
use explain_pixels::sketch::Sketch;
use explain_pixels::traits::Traits;
use image::RgbImage;
use image_sets::{Content, Picture};
use ndarray::{Array2, ArrayViewMut1};
use rayon::prelude::*;

use super::cached_encoder::{CachedEncoder, decode};
use super::copies::sketch_key;
use super::traits::traits_key;
use crate::cache::Key;

/// The version of the form in which regions are cached.
const REGIONS_FORMAT: u8 = 2;
/// The version that an earlier release cached, which has no traces of the encoder's attention.
const UNTRACED_REGIONS_FORMAT: u8 = 1;

/// What a caller needs beside the embeddings.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    /// Whether the first unreadable picture is an error. Otherwise such pictures are listed.
    pub strict: bool,
    /// Whether each picture's regions are needed: the embeddings of its parts.
    pub regions: bool,
    /// Whether regions that an earlier release cached will do, although they lack the traces of
    /// the encoder's attention.
    pub untraced: bool,
    /// Whether to cache the sketch and the traits of each new picture while it is decoded. The
    /// search for copies and the audit then need not decode it again.
    pub sketches: bool,
}

/// The result of embedding a list of pictures.
pub struct EmbeddedPictures {
    /// A row for each picture, with its regions if they were needed. An unreadable one has zeros.
    pub signals: Signals,
    /// The index of each picture that could not be read, in ascending order, with the cause.
    pub unreadable: Vec<(usize, image_sets::Error)>,
    /// A hash of each picture's file.
    pub contents: Vec<u64>,
}

impl EmbeddedPictures {
    /// Returns a copy of the embeddings.
    pub fn rows(&self) -> Array2<f32> {
        self.signals.embeddings.to_owned()
    }

    /// Returns a readable picture's regions. It fails if regions were not asked for.
    pub fn regions(&self, index: usize) -> Result<Regions> {
        self.signals.regions()?.get(index)
    }

    /// Returns the indices of the pictures that could be read.
    pub fn readable(&self) -> Vec<usize> {
        let is_readable =
            |row: &usize| self.unreadable.binary_search_by_key(row, |entry| entry.0).is_err();
        (0..self.contents.len()).filter(is_readable).collect()
    }
}

/// The state of one picture while a list is being embedded.
struct Slot<'a> {
    picture: &'a Picture,
    /// The picture's row of the result.
    row: ArrayViewMut1<'a, f32>,
    /// A hash of the picture's file, once that has been read.
    content: u128,
    /// Whether that file is a JPEG, once it has been decoded.
    is_jpeg: bool,
    /// Whether the encoder can skip the picture, because it is cached or cannot be read.
    is_done: bool,
    error: Option<image_sets::Error>,
    /// The picture's pixels, from when it is decoded until it is embedded.
    image: Option<RgbImage>,
    /// The picture's regions, if they could not be put in the cache.
    regions: Option<Regions>,
}

impl<'a> Slot<'a> {
    fn new(picture: &'a Picture, row: ArrayViewMut1<'a, f32>) -> Self {
        Self {
            picture,
            row,
            content: 0,
            is_jpeg: false,
            is_done: false,
            error: None,
            image: None,
            regions: None,
        }
    }
}

/// What is kept of a picture, so that its regions can be supplied later.
struct RegionOrigin {
    picture: Picture,
    content: u128,
    /// The regions themselves, if they could not be put in the cache.
    in_memory: Option<Regions>,
}

impl CachedEncoder {
    /// Embeds each picture as a row.
    ///
    /// If some pictures cannot be read, the last of them is the error, and the others are warnings.
    pub fn pictures(&self, pictures: &[Picture]) -> Result<Array2<f32>> {
        let mut embedded = self.embed(pictures, Needs::default())?;
        let Some((_, last_error)) = embedded.unreadable.pop() else {
            return Ok(embedded.signals.embeddings.into_owned());
        };

        for (_, error) in &embedded.unreadable {
            self.context.warn(&error.to_string());
        }
        Err(last_error.into())
    }

    /// Embeds pictures, and their `regions` if asked. The first unreadable picture is an error.
    pub fn signals(&self, pictures: &[Picture], regions: bool) -> Result<Signals> {
        let needs = Needs { strict: true, regions, ..Needs::default() };
        Ok(self.embed(pictures, needs)?.signals)
    }

    /// Embeds the pictures that the cache lacks, and takes the others from it.
    ///
    /// Regions take 25 kB a picture. They stay in the cache, or in memory if there is no cache.
    pub fn embed(&self, pictures: &[Picture], needs: Needs) -> Result<EmbeddedPictures> {
        let mut rows = Array2::zeros((pictures.len(), self.checkpoint().dimensions()));
        let mut slots = Vec::with_capacity(pictures.len());
        for (picture, row) in pictures.iter().zip(rows.outer_iter_mut()) {
            slots.push(Slot::new(picture, row));
        }

        let mut to_read = Vec::from_iter(&mut slots);
        to_read.sort_by_key(|slot| slot.picture.reading_order());
        self.look_up_all(&mut to_read, needs)?;
        self.embed_missing(to_read, needs)?;

        let mut unreadable = Vec::new();
        for (index, slot) in slots.iter_mut().enumerate() {
            if let Some(error) = slot.error.take() {
                unreadable.push((index, error));
            }
        }
        let contents = slots.iter().map(|slot| slot.content as u64).collect();
        let regions = needs.regions.then(|| self.region_source(slots, needs));

        Ok(EmbeddedPictures { signals: Signals::new(rows, regions), unreadable, contents })
    }

    fn look_up_all(&self, slots: &mut [&mut Slot], needs: Needs) -> Result<()> {
        let stage = self.context.stage("looking up images", slots.len());
        slots.iter_mut().par_bridge().try_for_each(|slot| {
            self.look_up(slot, needs)?;
            stage.advance(1)
        })
    }

    /// Fills a slot from the cache, and marks it as done if all that is needed was there.
    fn look_up(&self, slot: &mut Slot, needs: Needs) -> Result<()> {
        if !self.has_cache() {
            return Ok(());
        }

        // An unreadable picture is reported later, when it is decoded.
        let Ok(content) = slot.picture.read() else { return Ok(()) };
        slot.content = content.hash();

        slot.is_done = self.read_cached_row(self.picture_key(slot.content), &mut slot.row)?;
        if slot.is_done && content.is_jpeg() && !self.is_whole(&content, slot.content)? {
            slot.row.fill(0.0);
            slot.is_done = false;
        }
        if slot.is_done && needs.regions {
            slot.is_done = self.cached_regions(slot.content, needs)?.is_some();
        }
        Ok(())
    }

    /// Returns whether a JPEG whose embedding is cached can be decoded.
    ///
    /// Earlier releases embedded JPEGs that had lost data. So each is decoded once more, and the
    /// cache remembers those that are whole.
    fn is_whole(&self, jpeg: &Content, hash: u128) -> Result<bool> {
        if self.cached_bytes(whole_jpeg_key(hash))?.is_some() {
            return Ok(true);
        }
        if jpeg.decode_reduced(1).is_err() {
            return Ok(false);
        }

        self.remember_as_whole(hash)?;
        Ok(true)
    }

    fn remember_as_whole(&self, hash: u128) -> Result<()> {
        self.with_cache(|cache| cache.put_bytes(whole_jpeg_key(hash), Vec::new()))?;
        Ok(())
    }

    /// Runs the encoder on the slots that are not done.
    fn embed_missing(&self, mut slots: Vec<&mut Slot>, needs: Needs) -> Result<()> {
        // The weights take a while to load, which is wasted if no missing picture can be decoded.
        if !self.has_image_tower() {
            for slot in slots.iter_mut() {
                self.decode_slot(slot, needs)?;
                if slot.image.is_some() {
                    break;
                }
            }
        }

        let mut missing: Vec<&mut Slot> = slots.into_iter().filter(|slot| !slot.is_done).collect();
        if missing.is_empty() {
            return Ok(());
        }

        let tower = self.image_tower()?;
        let stage = self.context.stage("embedding images", missing.len());

        // Each thread decodes its own pictures, so decoding overlaps the other threads' inference.
        missing.chunks_mut(tower.batch_size()).par_bridge().try_for_each(|batch| {
            self.embed_batch(tower, batch, needs)?;
            stage.advance(batch.len())
        })
    }

    /// Decodes and embeds one batch, and stores the results in the cache.
    fn embed_batch(&self, tower: &ImageTower, batch: &mut [&mut Slot], needs: Needs) -> Result<()> {
        let mut images = Vec::new();
        let mut decoded_slots = Vec::new();
        for slot in batch {
            self.decode_slot(slot, needs)?;
            if let Some(image) = slot.image.take() {
                images.push(image);
                decoded_slots.push(slot);
            }
        }

        let (embeddings, regions) = if needs.regions {
            tower.embed_with_regions(&images)?
        } else {
            (tower.embed(&images)?, Vec::new())
        };
        let mut regions = regions.into_iter();

        for (index, slot) in decoded_slots.into_iter().enumerate() {
            let embedding = embeddings.row(index);
            if needs.sketches {
                self.cache_sketch(sketch_key(embedding), &images[index])?;
            }
            if let Some(regions) = regions.next() {
                self.keep_regions(slot, regions)?;
            }
            if slot.is_jpeg {
                self.remember_as_whole(slot.content)?;
            }

            slot.row.assign(&embedding);
            self.cache_row(self.picture_key(slot.content), embedding)?;
        }
        Ok(())
    }

    /// Gives a slot its pixels, if it needs them. Unless `needs` is strict, a failure is recorded
    /// in the slot.
    fn decode_slot(&self, slot: &mut Slot, needs: Needs) -> Result<()> {
        if slot.is_done || slot.image.is_some() {
            return Ok(());
        }

        let picture = slot.picture;
        let decoded = picture.read().and_then(|content| {
            slot.content = content.hash();
            slot.is_jpeg = content.is_jpeg();
            Ok((decode(&content, self.min_picture_side())?, content))
        });

        match decoded {
            Ok((image, content)) => {
                if needs.sketches {
                    self.cache_traits(&content, slot.content, &image)?;
                }
                slot.image = Some(image);
            }
            Err(error) if needs.strict => return Err(error.into()),
            Err(error) => {
                slot.error = Some(error);
                slot.is_done = true;
            }
        }
        Ok(())
    }

    fn cache_traits(&self, content: &Content, hash: u128, image: &RgbImage) -> Result<()> {
        let key = traits_key(hash as u64, self.min_picture_side());
        self.with_cache(|cache| cache.put_bytes(key, Traits::measure(content, image).to_bytes()))?;
        Ok(())
    }

    fn cache_sketch(&self, key: Key, image: &RgbImage) -> Result<()> {
        self.with_cache(|cache| cache.put_bytes(key, Sketch::of(image).to_bytes()))?;
        Ok(())
    }

    /// Stores a picture's regions in the cache, or in its slot if that is not possible.
    fn keep_regions(&self, slot: &mut Slot, regions: Regions) -> Result<()> {
        let key = self.regions_key(REGIONS_FORMAT, slot.content);
        let stored = self.with_cache(|cache| cache.put_bytes(key, regions.to_bytes()))?;
        if stored.is_none() {
            slot.regions = Some(regions);
        }
        Ok(())
    }

    /// Returns a source that supplies each slot's regions on demand.
    fn region_source(&self, slots: Vec<Slot>, needs: Needs) -> RegionSource {
        let mut origins = Vec::with_capacity(slots.len());
        for slot in slots {
            let picture = slot.picture.clone();
            origins.push(RegionOrigin { picture, content: slot.content, in_memory: slot.regions });
        }

        let encoder = self.clone();
        RegionSource::new(move |row| encoder.regions_of(&origins[row], needs))
    }

    fn regions_of(&self, origin: &RegionOrigin, needs: Needs) -> Result<Regions> {
        if let Some(regions) = &origin.in_memory {
            return Ok(regions.clone());
        }
        if let Some(regions) = self.cached_regions(origin.content, needs)? {
            return Ok(regions);
        }

        // The cache has been cleared or damaged since the picture was embedded.
        let image = decode(&origin.picture.read()?, self.min_picture_side())?;
        let (_, mut regions) = self.image_tower()?.embed_with_regions(&[image])?;
        Ok(regions.remove(0))
    }

    /// Returns the cached regions of the picture whose file has the hash `content`.
    fn cached_regions(&self, content: u128, needs: Needs) -> Result<Option<Regions>> {
        let mut bytes = self.cached_bytes(self.regions_key(REGIONS_FORMAT, content))?;
        if bytes.is_none() && needs.untraced {
            bytes = self.cached_bytes(self.regions_key(UNTRACED_REGIONS_FORMAT, content))?;
        }
        Ok(bytes.and_then(|bytes| Regions::from_bytes(&bytes)))
    }

    fn cached_bytes(&self, key: Key) -> Result<Option<Vec<u8>>> {
        Ok(self.with_cache(|cache| cache.get_bytes(key))?.flatten())
    }

    fn picture_key(&self, content: u128) -> Key {
        self.key(b"image", &content.to_le_bytes())
    }

    fn regions_key(&self, format: u8, content: u128) -> Key {
        self.key(format!("regions {format}").as_bytes(), &content.to_le_bytes())
    }
}

/// The key lies among the sketches, so that it is not counted as an embedding.
fn whole_jpeg_key(hash: u128) -> Key {
    Key::of_sketch(&[b"whole jpeg", &hash.to_le_bytes()])
}
