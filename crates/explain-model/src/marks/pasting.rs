//! Pastes a mark on pictures that lack it, and embeds the results. No file is changed.

use std::sync::Arc;

use explain_base::{Result, Unusable};
use explain_numeric::{centred, parallel, rng, unit};
use explain_pixels::overlay::Overlay;
use explain_pixels::thumbnail::shrunk_to_fit;
use image::RgbImage;
use image::codecs::bmp::BmpEncoder;
use image_sets::{Edges, Picture};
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
    /// An overlay needs only this share, since the other ways bring the donors' class along, and
    /// that is recognised too.
    good_enough_overlay: f32,
    /// At most this many hosts are chosen.
    max_hosts: usize,
    /// At most this many pictures are searched for hosts, which must lack the mark.
    max_searched: usize,
    /// This many of the hosts show what pictures without the mark have in common.
    compared_hosts: usize,
    /// Pictures are shrunk to this many pixels a side before they are painted.
    max_side: u32,
}

const PARAMS: PastingParams = PastingParams {
    trial_hosts: 3,
    good_enough: 0.9,
    good_enough_overlay: 0.65,
    max_hosts: 150,
    max_searched: 800,
    compared_hosts: 16,
    max_side: 640,
};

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

/// A mark that has been lifted from its pictures.
pub struct Lifted {
    /// The mark, as a centred unit region.
    pub region: Array1<f32>,
    brush: Brush,
    /// The rows of some pictures that lack it, in a seeded order.
    hosts: Vec<usize>,
}

/// What paints a mark.
enum Brush {
    Overlay(Overlay),
    Stencil(Arc<Stencil>, Way),
}

impl Lifted {
    /// Whether the mark has the same pixels in all its pictures, as a stamp has and a class's own
    /// thing has not. It is then pasted just as it is, at its own size and places.
    pub fn is_identical(&self) -> bool {
        matches!(self.brush, Brush::Overlay(_))
    }

    /// The box round the whole mark, if it is in the same place in all its pictures.
    pub fn fixed_box(&self) -> Option<Edges> {
        match &self.brush {
            Brush::Overlay(overlay) => overlay.fixed_box(),
            Brush::Stencil(..) => None,
        }
    }

    /// The rows of at most `count` pictures to paste it on.
    pub fn hosts(&self, count: usize) -> &[usize] {
        &self.hosts[..count.min(self.hosts.len())]
    }
}

/// Pictures with a mark pasted on.
pub struct Pasted {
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

    /// Lifts the mark from those of its `places` that are in training pictures. It is meant for
    /// those of the rows `candidates` of `hosts` that lack it.
    pub fn lift(
        &self,
        places: &[MarkLocation],
        hosts: &Examples,
        mut candidates: Vec<usize>,
    ) -> Result<Lifted> {
        let rows = self.train.rows_by_name();
        let located = places.iter().filter_map(|it| Some((*rows.get(&*it.image)?, it)));
        let locations = Vec::from_iter(located.clone().map(|(row, place)| (row, place.cells())));

        let read =
            |(row, place): (usize, _)| Some((pixels(&self.train.pictures[row]).ok()?, place));
        let donors = Vec::from_iter(parallel::map(located, read).into_iter().flatten());
        if donors.is_empty() {
            return Err(Unusable::MarkIsGone.into());
        }
        let region = self.mark_in(&locations)?;

        candidates.shuffle(&mut rng(0, "hosts"));
        candidates.truncate(PARAMS.max_searched);
        let unmarked = candidates.into_iter().filter(|&row| self.lacks(&region, hosts, row));
        let rows = Vec::from_iter(unmarked.take(PARAMS.max_hosts));
        if rows.is_empty() {
            return Err(Unusable::MarkIsEverywhere.into());
        }

        let compared = rows.iter().take(PARAMS.compared_hosts).map(|&row| &hosts.pictures[row]);
        let brush = self.truest_brush(&donors, &parallel::try_map(compared, pixels)?, &region)?;
        Ok(Lifted { region, brush, hosts: rows })
    }

    /// Paints a mark on these `rows` of `hosts`, and embeds the results.
    pub fn paste(&self, mark: &Lifted, hosts: &Examples, rows: &[usize]) -> Result<Pasted> {
        let pictures = parallel::try_map(rows.iter().enumerate(), |(turn, &row)| {
            pixels(&hosts.pictures[row]).map(|image| mark.brush.paint(image, turn))
        })?;
        let (signals, regions) = self.embed(&pictures)?;
        Ok(Pasted { hosts: rows.to_vec(), pictures, signals, regions })
    }

    /// Finds the brush that brings along least of the donors' class, among those after which the
    /// encoder still recognises the mark. An overlay brings none, but may be of another mark.
    fn truest_brush(
        &self,
        donors: &[(RgbImage, &MarkLocation)],
        hosts: &[RgbImage],
        region: &Array1<f32>,
    ) -> Result<Brush> {
        let likeness_with = |brush: &Brush| -> Result<f32> {
            let trial_hosts = hosts.iter().take(PARAMS.trial_hosts).enumerate();
            let pictures = parallel::map(trial_hosts, |(turn, it)| brush.paint(it.clone(), turn));
            Ok(self.embed(&pictures)?.1.likeness(region.view()))
        };

        let images = Vec::from_iter(donors.iter().map(|(image, _)| image));
        let boxes = Vec::from_iter(donors.iter().map(|(_, place)| place.edges()));
        let overlays: [&dyn Fn() -> Option<Overlay>; 2] =
            [&|| Overlay::in_one_place(&images, &Vec::from_iter(hosts)), &|| {
                Overlay::in_many_places(&images, &boxes)
            }];

        let mut tried = Vec::new();
        for brush in overlays.into_iter().filter_map(|lift| lift()).map(Brush::Overlay) {
            let likeness = likeness_with(&brush)?;
            if likeness >= PARAMS.good_enough_overlay {
                return Ok(brush);
            }
            tried.push((brush, likeness, PARAMS.good_enough_overlay));
        }

        let marked = donors.iter().map(|(image, place)| (image, place.cells()));
        let stencil = Arc::new(Stencil::new(marked));
        for brush in WAYS.map(|way| Brush::Stencil(stencil.clone(), way)) {
            let likeness = likeness_with(&brush)?;
            tried.push((brush, likeness, PARAMS.good_enough));
        }

        let best = tried.iter().map(|(_, likeness, _)| *likeness).fold(f32::MIN, f32::max);
        let first = tried.into_iter().find(|(_, likeness, share)| *likeness >= share * best);
        Ok(first.map_or(Brush::Stencil(stencil, Way::Whole), |(brush, ..)| brush))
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
    Ok(shrunk_to_fit(image, PARAMS.max_side))
}

impl Brush {
    /// Each `turn` takes the mark's next place, or its next donor.
    fn paint(&self, host: RgbImage, turn: usize) -> Picture {
        let painted = match self {
            Self::Overlay(overlay) => overlay.paint(host, turn),
            Self::Stencil(stencil, way) => stencil.paint(host, *way, turn),
        };

        let mut bytes = Vec::new();
        // A failure here leaves an unreadable picture, which is reported when it is embedded.
        let _ = painted.write_with_encoder(BmpEncoder::new(&mut bytes));
        Picture::from_bytes("a picture with a mark pasted on", &bytes)
    }
}
