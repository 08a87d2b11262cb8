//! Pastes a mark on pictures that lack it, and embeds them. The user's pictures are only read.

use image::RgbImage;
use image::codecs::bmp::BmpEncoder;
use image_sets::Picture;
use ndarray::{Array1, Axis};
use rand::seq::SliceRandom;

use super::search::{RegionSet, cosines_to, mean_region};
use super::stencil::{Stencil, WAYS};
use crate::config::MarkLocation;
use crate::dataset::{CachedEncoder, Examples};
use crate::{MARK_COSINE, Projection, Signals};
use explain_numeric::{centred, parallel, rng, shrink, unit};
use crate::{Progress, Error, Result, Unusable};

/// Each way of painting is tried on this many pictures. The first is taken that comes this near the best.
const TRIED_HOSTS: usize = 3;
const NEAR_ENOUGH: f32 = 0.9;
const LARGEST_SIDE: u32 = 640;

/// Whole training pictures with their regions, as they are after a `projection`.
pub(super) struct Paster {
    pub train: Examples,
    pub encoder: CachedEncoder,
    /// The usual region.
    pub centre: Array1<f32>,
    pub projection: Option<Projection>,
}

pub(super) struct Pasted {
    /// The centred unit region that the mark's locations share.
    pub mark: Array1<f32>,
    /// The rows of the pictures that were painted on.
    pub hosts: Vec<usize>,
    pub pictures: Vec<Picture>,
    /// As the encoder gave them.
    pub signals: Signals,
    /// Their regions after the projection.
    pub regions: RegionSet,
}

fn pixels(picture: &Picture) -> Result<RgbImage> {
    Ok(shrink(&picture.read()?.decode()?, LARGEST_SIDE, LARGEST_SIDE))
}

fn as_picture(image: RgbImage) -> Picture {
    let mut bytes = Vec::new();
    // A failure here leaves an unreadable picture, which is reported when it is embedded.
    let _ = image.write_with_encoder(BmpEncoder::new(&mut bytes));
    Picture::from_bytes("a picture with a mark pasted on", &bytes)
}

/// The whole pictures, since a mark may lie outside a box. A run that did without regions has them embedded now.
pub(super) fn with_regions(split: &Examples, encoder: &CachedEncoder) -> Result<Examples> {
    if split.pictures.is_empty() || !encoder.checkpoint().has_regions() {
        return Err(Unusable::NoMarks.into());
    }
    let mut split = split.whole();
    if split.signals.regions.is_none() {
        split.signals.regions = encoder.signals(&split.pictures, true)?.regions;
    }
    Ok(split)
}

impl Paster {
    pub(super) fn new(
        train: &Examples,
        encoder: Option<&CachedEncoder>,
        projection: Option<&Projection>,
    ) -> Result<Self> {
        let encoder = encoder.ok_or(Unusable::NoMarks)?.clone();
        let train = with_regions(train, &encoder)?.projected(projection);
        let centre = mean_region(train.signals.regions()?, train.len())?;
        Ok(Self { train, encoder, centre, projection: projection.cloned() })
    }

    /// The mean of the regions in these cells of these rows.
    pub(super) fn mark_in(&self, locations: &[(usize, Vec<bool>)]) -> Result<Array1<f32>> {
        let mut sum = Array1::zeros(self.centre.len());
        for (row, cells) in locations {
            let regions = self.train.signals.regions()?.get(*row)?;
            let (rows, sizes) =
                (centred(regions.embeddings().view(), self.centre.view()), regions.sizes());
            let mut inside = vec![0.0_f32; sizes.len()];
            for ((region, _), &is_in) in regions.patches().zip(cells) {
                inside[region] += f32::from(is_in);
            }
            // A region that mostly lies elsewhere is the backdrop.
            for (region, row) in rows.outer_iter().enumerate() {
                sum.scaled_add(inside[region].powi(3) / (sizes[region] as f32).powi(2), &row);
            }
        }
        Ok(unit(sum.insert_axis(Axis(0))).remove_axis(Axis(0)))
    }

    pub(super) fn lacks(&self, mark: &Array1<f32>, split: &Examples, row: usize) -> bool {
        let regions = split.signals.regions().and_then(|source| source.get(row));
        let cosines = regions.map(|regions| {
            cosines_to(mark.view().insert_axis(Axis(0)), &regions, self.centre.view())
        });
        cosines.is_ok_and(|all| all.iter().all(|&cosine| cosine <= MARK_COSINE))
    }

    /// Paints the mark at `locations` on at most `count` of the `rows` of `hosts`, in a seeded order.
    pub(super) fn paste(
        &self,
        locations: &[MarkLocation],
        (hosts, mut rows): (&Examples, Vec<usize>),
        count: usize,
        progress: &Progress,
    ) -> Result<Pasted> {
        let (known, centre) = (self.train.rows_by_name(), self.centre.view());
        let locations = Vec::from_iter(
            locations.iter().filter_map(|at| Some((*known.get(&*at.image)?, at.cells()))),
        );
        let donor = |(row, cells): &(usize, Vec<bool>)| {
            Some((pixels(&self.train.pictures[*row]).ok()?, cells.clone()))
        };
        let donors = Vec::from_iter(parallel::map(&locations, donor).into_iter().flatten());
        if donors.is_empty() {
            return Err(Unusable::MarkIsGone.into());
        }
        let (mark, stencil) = (self.mark_in(&locations)?, Stencil::new(&donors));

        rows.shuffle(&mut rng(0, "hosts"));
        let lacks_mark = |&row: &usize| self.lacks(&mark, hosts, row);
        let rows = Vec::from_iter(rows.into_iter().take(20 * count).filter(lacks_mark).take(count));
        let images = parallel::try_map(rows.iter().map(|&row| &hosts.pictures[row]), pixels)?;
        if images.is_empty() {
            return Err(Unusable::MarkIsEverywhere.into());
        }
        let encoder = self.encoder.with_context(&progress.silent());
        let paint = |way, count: usize| {
            let painted = parallel::map(images.iter().take(count).enumerate(), |(turn, image)| {
                as_picture(stencil.paint(image.clone(), way, turn))
            });
            let signals = encoder.signals(&painted, true)?;
            let projected = self.projection.as_ref().map(|it| it.apply(&signals));
            let projected = projected.as_ref().unwrap_or(&signals);
            let regions =
                RegionSet::read(projected.regions()?, &Vec::from_iter(0..painted.len()), centre)?;
            Ok::<_, Error>(Pasted {
                mark: mark.clone(),
                hosts: rows.clone(),
                pictures: painted,

                signals,
                regions,
            })
        };
        let likeness = |way| Ok(paint(way, TRIED_HOSTS)?.regions.likeness(mark.view()));
        let likeness: Vec<f32> = WAYS.into_iter().map(likeness).collect::<Result<_>>()?;
        let best = likeness.iter().copied().fold(f32::MIN, f32::max);
        let first = likeness.iter().position(|&likeness| likeness >= NEAR_ENOUGH * best);
        paint(WAYS[first.unwrap_or(WAYS.len() - 1)], count)
    }
}
