//! Pastes a mark on pictures that lack it, and embeds them. The user's pictures are only read.

use std::collections::HashMap;

use clip_embed::Regions;
use image::RgbImage;
use image::codecs::bmp::BmpEncoder;
use image_sets::Picture;
use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::seq::SliceRandom;

use super::search::{RegionSet, cosines_to};
use super::stencil::{Stencil, WAYS};
use crate::config::MarkPlace;
use crate::gather::{CachedEncoder, Examples};
use crate::model::{Blind, MARK_COSINE};
use crate::numeric::parallel;
use crate::numeric::rows::{centred, unit};
use crate::numeric::sampling::rng;
use crate::numeric::shrink::shrink;
use crate::{Error, Unusable};

/// Each way of painting is tried on this many pictures. The first is taken that comes this near the best.
const TRIED_HOSTS: usize = 3;
const NEAR_ENOUGH: f32 = 0.9;
const LARGEST_SIDE: u32 = 640;

/// Training pictures with their regions, as a model that is `blind` so sees them.
pub(crate) struct Trials<'a> {
    pub train: &'a Examples,
    pub encoder: &'a CachedEncoder,
    pub centre: ArrayView1<'a, f32>,
    pub blind: Option<&'a Blind>,
}

pub(crate) struct Pasted {
    /// The centred unit region that the mark's places share.
    pub mark: Array1<f32>,
    /// The rows of the pictures that were painted on.
    pub hosts: Vec<usize>,
    /// As the encoder gave them.
    pub embeddings: Array2<f32>,
    pub regions: Vec<Regions>,
    /// Those regions, as the model sees them.
    pub seen: RegionSet,
}

fn pixels(picture: &Picture) -> Result<RgbImage, Error> {
    Ok(shrink(&picture.read()?.decode()?, LARGEST_SIDE, LARGEST_SIDE))
}

impl Trials<'_> {
    /// The mean of the regions in these cells of these rows.
    pub(crate) fn mark_in(&self, places: &[(usize, Vec<bool>)]) -> Result<Array1<f32>, Error> {
        let mut sum = Array1::zeros(self.centre.len());
        for (row, cells) in places {
            let regions = self.train.regions()?.regions(*row)?;
            let (rows, sizes) =
                (centred(regions.embeddings().view(), self.centre), regions.sizes());
            let mut inside = vec![0.0_f32; sizes.len()];
            regions
                .patches()
                .zip(cells)
                .filter(|(_, is_in)| **is_in)
                .for_each(|((region, _), _)| inside[region] += 1.0);
            // A region that mostly lies elsewhere is the backdrop.
            (0..sizes.len()).for_each(|region| {
                sum.scaled_add(
                    inside[region].powi(3) / (sizes[region] as f32).powi(2),
                    &rows.row(region),
                )
            });
        }
        Ok(unit(sum.insert_axis(Axis(0))).remove_axis(Axis(0)))
    }

    /// Paints the mark at `places` on at most `count` of the `rows` of `hosts`, in a seeded order.
    pub(crate) fn paste(
        &self,
        places: &[MarkPlace],
        hosts: &Examples,
        mut rows: Vec<usize>,
        count: usize,
    ) -> Result<Pasted, Error> {
        let known: HashMap<String, usize> = self.train.rows_by_name();
        let places = Vec::from_iter(
            places.iter().filter_map(|place| Some((*known.get(&place.image)?, place.cells()))),
        );
        let marked = parallel::map(&places, |(row, cells)| {
            Some((pixels(self.train.picture(*row)?).ok()?, cells.clone()))
        });
        let marked = Vec::from_iter(marked.into_iter().flatten());
        if marked.is_empty() {
            return Err(Unusable::MarkIsGone.into());
        }
        let (mark, stencil) = (self.mark_in(&places)?, Stencil::new(&marked));

        rows.shuffle(&mut rng(0, "hosts"));
        let lacks_mark = |row: &usize| {
            let regions = hosts.regions().and_then(|source| source.regions(*row));
            regions.is_ok_and(|own| {
                cosines_to(mark.view().insert_axis(Axis(0)), &own, self.centre)
                    .iter()
                    .all(|&cosine| cosine <= MARK_COSINE)
            })
        };
        let rows = Vec::from_iter(rows.into_iter().take(20 * count).filter(lacks_mark).take(count));
        let images = parallel::try_map(rows.iter().filter_map(|&row| hosts.picture(row)), pixels)?;
        if images.is_empty() {
            return Err(Unusable::MarkIsEverywhere.into());
        }
        let paint = |way, images: &[RgbImage]| {
            let painted = parallel::map(images.iter().enumerate(), |(turn, image)| {
                let mut bytes = Vec::new();
                // A failure here leaves an unreadable picture, which is reported next.
                let _ = stencil
                    .paint(image.clone(), way, turn)
                    .write_with_encoder(BmpEncoder::new(&mut bytes));
                Picture::from_bytes("a picture with the mark pasted on", &bytes)
            });
            let (embeddings, regions) = self.encoder.quietly_with_regions(&painted)?;
            let cleared = Vec::from_iter(regions.iter().map(|own| {
                self.blind.iter().fold(own.clone(), |own, blind| blind.clear_regions(own))
            }));
            Ok::<_, Error>(Pasted {
                mark: mark.clone(),
                hosts: rows.clone(),
                embeddings,
                regions,
                seen: RegionSet::of(&cleared, self.centre),
            })
        };
        let likeness = |way| {
            Ok(paint(way, &images[..TRIED_HOSTS.min(images.len())])?.seen.likeness(mark.view()))
        };
        let likeness: Vec<f32> = WAYS.into_iter().map(likeness).collect::<Result<_, Error>>()?;
        let best = likeness.iter().copied().fold(f32::MIN, f32::max);
        paint(
            WAYS[likeness
                .iter()
                .position(|own| *own >= NEAR_ENOUGH * best)
                .unwrap_or(WAYS.len() - 1)],
            &images,
        )
    }
}
