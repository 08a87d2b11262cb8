//! Embeds pictures through the cache with some of their patches left out.

use clip_embed::{ImageTower, Regions};
use explain_base::Result;
use explain_model::{Occluded, RegionSource, Signals};
use explain_numeric::{floats_from_bytes, parallel};
use ndarray::{Array1, Array2};

use super::cached_encoder::CachedEncoder;
use crate::cache::Key;

/// The kind under which the results are cached. The number is the version of their form.
const CACHE_KIND: &[u8] = b"occluded 1";

/// What the encoder made of one picture under one mask.
struct Embedded {
    embedding: Array1<f32>,
    regions: Regions,
}

impl Embedded {
    /// The embedding as little-endian floats, and then the regions.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::from_iter(self.embedding.iter().flat_map(|value| value.to_le_bytes()));
        bytes.extend(self.regions.to_bytes());
        bytes
    }

    fn from_bytes(bytes: &[u8], dimensions: usize) -> Option<Self> {
        let (embedding, regions) = bytes.split_at_checked(dimensions * size_of::<f32>())?;
        let regions = Regions::from_bytes(regions)?;
        Some(Self { embedding: floats_from_bytes(embedding).into(), regions })
    }
}

/// One mask of a picture, with its result once that is known.
struct Slot<'a> {
    mask: &'a [bool],
    key: Key,
    result: Option<Embedded>,
}

impl CachedEncoder {
    /// Returns a row for each mask of each picture. An unreadable picture is an error.
    pub(super) fn occluded(&self, pictures: &[Occluded]) -> Result<Signals> {
        let mut slots = parallel::try_map(pictures, |picture| self.look_up_masks(picture))?;

        let missing_count = slots.iter().flatten().filter(|slot| slot.result.is_none()).count();
        if missing_count > 0 {
            let tower = self.image_tower()?;
            let sinks = self.attention_sinks(tower)?;
            let stage = self.context.stage("testing words", missing_count);

            parallel::try_map(pictures.iter().zip(&mut slots), |(picture, slots)| {
                stage.advance(self.fill_slots(tower, &sinks, picture, slots)?)
            })?;
        }

        let results = Vec::from_iter(slots.into_iter().flatten().filter_map(|slot| slot.result));
        let mut rows = Array2::zeros((results.len(), self.checkpoint().dimensions()));
        for (mut row, result) in rows.outer_iter_mut().zip(&results) {
            row.assign(&result.embedding);
        }

        let regions = RegionSource::new(move |row| Ok(results[row].regions.clone()));
        Ok(Signals::new(rows, Some(regions)))
    }

    fn look_up_masks<'a>(&self, occluded: &'a Occluded) -> Result<Vec<Slot<'a>>> {
        let content = occluded.picture.read()?.hash();
        let dimensions = self.checkpoint().dimensions();

        let mut slots = Vec::new();
        for mask in &occluded.masks {
            let mut address = content.to_le_bytes().to_vec();
            address.extend(mask.iter().map(|&is_hidden| u8::from(is_hidden)));

            let key = self.key(CACHE_KIND, &address);
            let result =
                self.cached_bytes(key)?.and_then(|it| Embedded::from_bytes(&it, dimensions));
            slots.push(Slot { mask, key, result });
        }
        Ok(slots)
    }

    /// Runs the encoder for those of a picture's slots that have no result, and counts them.
    fn fill_slots(
        &self,
        tower: &ImageTower,
        sinks: &[usize],
        occluded: &Occluded,
        slots: &mut [Slot],
    ) -> Result<usize> {
        let missing = Vec::from_iter(slots.iter_mut().filter(|slot| slot.result.is_none()));
        if missing.is_empty() {
            return Ok(0);
        }

        let image = self.decode(&occluded.picture.read()?)?;
        let filled = parallel::try_map(missing, |slot| -> Result<()> {
            let (embedding, regions) = tower.embed_without(&image, &sparing(slot.mask, sinks))?;
            let result = Embedded { embedding, regions };

            self.with_cache(|cache| cache.put_bytes(slot.key, result.to_bytes()))?;
            slot.result = Some(result);
            Ok(())
        })?;
        Ok(filled.len())
    }

    /// Finding the sinks takes a pass of the encoder, so they are remembered, and cached too.
    fn attention_sinks(&self, tower: &ImageTower) -> Result<Vec<usize>> {
        if let Some(sinks) = self.sinks.get() {
            return Ok(sinks.clone());
        }

        let key = self.key(b"attention sinks", &[]);
        let cached = self.cached_bytes(key)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let sinks = match cached {
            Some(sinks) => sinks,
            None => {
                let sinks = tower.attention_sinks()?;
                let bytes = serde_json::to_vec(&sinks).unwrap_or_default();
                self.with_cache(|cache| cache.put_bytes(key, bytes))?;
                sinks
            }
        };
        Ok(self.sinks.get_or_init(|| sinks).clone())
    }
}

/// Returns the mask without the attention sinks. The encoder needs some patch in any case, so the
/// first is spared if there is no other.
fn sparing(mask: &[bool], sinks: &[usize]) -> Vec<bool> {
    let is_hidden = |patch: usize| mask[patch] && !sinks.contains(&patch);
    let hides_all = (0..mask.len()).all(is_hidden);
    (0..mask.len()).map(|patch| is_hidden(patch) && !(hides_all && patch == 0)).collect()
}
