//! Pastes a mark on pictures that lack it, and embeds the results. No file is changed.

use std::sync::Arc;

use explain_base::{Result, Unusable};
use explain_numeric::{centred, parallel, rng, shrink, unit};
use image::RgbImage;
use image::codecs::bmp::BmpEncoder;
use image_sets::Picture;
use ndarray::{Array1, Axis};
use rand::seq::SliceRandom;

use super::search::{RegionSet, cosines_to, mean_region};
use super::stencil::{Stencil, WAYS, Way};
use crate::embedder::Embedder;
use crate::examples::Examples;
use crate::fixes::MarkLocation;
use crate::projection::{MARK_COSINE, Projection};
use crate::signals::Signals;

struct PastingParams {
    /// Each way of painting a mark is tried on this many pictures.
    trial_hosts: usize,
    /// The first way is taken that makes the mark this share as recognisable as the best way does.
    good_enough: f32,
    /// For each host that is wanted, at most this many pictures are searched for one without the
    /// mark.
    searched_per_host: usize,
    /// Pictures are shrunk to this many pixels a side before they are painted.
    max_side: u32,
}

const PARAMS: PastingParams =
    PastingParams { trial_hosts: 3, good_enough: 0.9, searched_per_host: 20, max_side: 640 };

/// Lifts marks from training pictures, and pastes them on others.
pub struct Paster {
    /// The whole training pictures with their regions, after the projection.
    pub train: Examples,
    /// The mean region of the training pictures.
    pub centre: Array1<f32>,
    pub(super) projection: Option<Projection>,
    /// It is silent, since each call embeds only a few pictures.
    pub(super) encoder: Arc<dyn Embedder>,
}

/// Pictures with a mark pasted on.
pub struct Pasted {
    /// The mark, as a centred unit region.
    pub mark: Array1<f32>,
    /// The rows of the pictures that were painted on.
    pub hosts: Vec<usize>,
    /// The painted pictures.
    pub pictures: Vec<Picture>,
    /// What the encoder made of them.
    pub signals: Signals,
    /// Their regions, after the projection.
    pub regions: RegionSet,
}

/// Returns the whole pictures with their regions, since a mark may lie outside a crop. If the
/// method did without regions, they are embedded now.
pub fn with_regions(examples: &Examples, encoder: &dyn Embedder) -> Result<Examples> {
    if examples.pictures.is_empty() || !encoder.has_regions() {
        return Err(Unusable::NoMarks.into());
    }

    let mut whole = examples.whole();
    if whole.signals.regions.is_none() {
        whole.signals.regions = encoder.embed_pictures(&whole.pictures, true)?.regions;
    }
    Ok(whole)
}

impl Paster {
    /// Makes a paster that sees regions as they are after a `projection`. `train` must not have
    /// been projected.
    pub fn new(
        train: &Examples,
        encoder: &dyn Embedder,
        projection: Option<&Projection>,
    ) -> Result<Self> {
        let train = with_regions(train, encoder)?.projected(projection);
        let centre = mean_region(train.signals.regions()?, train.len())?;
        Ok(Self { train, centre, projection: projection.cloned(), encoder: encoder.silent() })
    }

    /// Returns the centred unit mean of the regions in some cells of some training pictures. Each
    /// location is a row, and whether each cell of that picture's grid belongs to the mark.
    pub fn mark_in(&self, locations: &[(usize, Vec<bool>)]) -> Result<Array1<f32>> {
        let mut sum = Array1::zeros(self.centre.len());

        for (row, cells) in locations {
            let regions = self.train.signals.regions()?.get(*row)?;
            let embeddings = centred(regions.embeddings().view(), self.centre.view());
            let sizes = regions.sizes();

            let mut patches_inside = vec![0.0_f32; sizes.len()];
            for ((region, _), &is_inside) in regions.patches().zip(cells) {
                patches_inside[region] += f32::from(is_inside);
            }

            // A region that lies mostly outside the cells is the backdrop, so it weighs little.
            for (region, embedding) in embeddings.outer_iter().enumerate() {
                let weight = patches_inside[region].powi(3) / (sizes[region] as f32).powi(2);
                sum.scaled_add(weight, &embedding);
            }
        }
        Ok(unit(sum.insert_axis(Axis(0))).remove_axis(Axis(0)))
    }

    /// Whether a picture is known to have no region that shows the mark.
    pub fn lacks(&self, mark: &Array1<f32>, examples: &Examples, row: usize) -> bool {
        let Ok(regions) = examples.signals.regions().and_then(|source| source.get(row)) else {
            return false;
        };
        let cosines = cosines_to(mark.view().insert_axis(Axis(0)), &regions, self.centre.view());
        cosines.iter().all(|&cosine| cosine <= MARK_COSINE)
    }

    /// Lifts the mark from its `places`, and paints it on at most `count` pictures that lack it.
    /// Those are drawn from the rows `candidates` of `hosts`, in a seeded order.
    pub fn paste(
        &self,
        places: &[MarkLocation],
        hosts: &Examples,
        mut candidates: Vec<usize>,
        count: usize,
    ) -> Result<Pasted> {
        let (mark, stencil) = self.lift(places)?;

        candidates.shuffle(&mut rng(0, "hosts"));
        let searched = candidates.into_iter().take(PARAMS.searched_per_host * count);
        let rows =
            Vec::from_iter(searched.filter(|&row| self.lacks(&mark, hosts, row)).take(count));
        if rows.is_empty() {
            return Err(Unusable::MarkIsEverywhere.into());
        }

        let images = parallel::try_map(rows.iter().map(|&row| &hosts.pictures[row]), pixels)?;
        let way = self.gentlest_way(&stencil, &mark, &images)?;
        let pictures = paint(&stencil, way, &images);
        let (signals, regions) = self.embed(&pictures)?;
        Ok(Pasted { mark, hosts: rows, pictures, signals, regions })
    }

    /// Returns the mark as a region and as pixels, from those of its places that are in training
    /// pictures.
    fn lift(&self, places: &[MarkLocation]) -> Result<(Array1<f32>, Stencil)> {
        let rows = self.train.rows_by_name();
        let located = places.iter().filter_map(|it| Some((*rows.get(&*it.image)?, it.cells())));
        let locations = Vec::from_iter(located);

        let donors = parallel::map(&locations, |(row, cells)| {
            Some((pixels(&self.train.pictures[*row]).ok()?, cells.clone()))
        });
        let donors = Vec::from_iter(donors.into_iter().flatten());
        if donors.is_empty() {
            return Err(Unusable::MarkIsGone.into());
        }
        Ok((self.mark_in(&locations)?, Stencil::new(&donors)))
    }

    /// Finds the way of painting that brings along least of the donors' class, among those after
    /// which the encoder still recognises the mark.
    fn gentlest_way(
        &self,
        stencil: &Stencil,
        mark: &Array1<f32>,
        images: &[RgbImage],
    ) -> Result<Way> {
        let trial_images = &images[..PARAMS.trial_hosts.min(images.len())];
        let mut likenesses = Vec::new();
        for way in WAYS {
            let (_, regions) = self.embed(&paint(stencil, way, trial_images))?;
            likenesses.push(regions.likeness(mark.view()));
        }

        let best = likenesses.iter().copied().fold(f32::MIN, f32::max);
        let first = likenesses.iter().position(|&likeness| likeness >= PARAMS.good_enough * best);
        Ok(WAYS[first.unwrap_or(WAYS.len() - 1)])
    }

    /// Returns what the encoder makes of pictures, and their regions after the projection.
    fn embed(&self, pictures: &[Picture]) -> Result<(Signals, RegionSet)> {
        let signals = self.encoder.embed_pictures(pictures, true)?;
        let projected = match &self.projection {
            Some(projection) => projection.apply(&signals),
            None => signals.clone(),
        };

        let rows = Vec::from_iter(0..pictures.len());
        let regions = RegionSet::read(projected.regions()?, &rows, self.centre.view())?;
        Ok((signals, regions))
    }
}

fn pixels(picture: &Picture) -> Result<RgbImage> {
    let image = picture.read()?.decode_reduced(PARAMS.max_side)?;
    Ok(shrink(&image, PARAMS.max_side, PARAMS.max_side))
}

fn paint(stencil: &Stencil, way: Way, images: &[RgbImage]) -> Vec<Picture> {
    parallel::map(images.iter().enumerate(), |(turn, image)| {
        let painted = stencil.paint(image.clone(), way, turn);
        let mut bytes = Vec::new();
        // A failure here leaves an unreadable picture, which is reported when it is embedded.
        let _ = painted.write_with_encoder(BmpEncoder::new(&mut bytes));
        Picture::from_bytes("a picture with a mark pasted on", &bytes)
    })
}
