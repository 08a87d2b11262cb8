//! Finds in a picture the thing that the classes are about.

use clip_embed::Regions;
use image_sets::{Edges, WHOLE};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::Calibration;
use super::map::heat;
use crate::FEWEST_AVERAGED;
use crate::format::{ANY, Fault, ModelFile};
use explain_numeric::{Spread, centred, mean_row, parallel, project_out, quantile, unit};

/// The box holds all that is over this share of the map's peak, and the subject's extent all that is over this.
const IN_BOX: f32 = 0.25;
const IN_EXTENT: f32 = 0.08;
/// The extent reaches this share of its size further, for a tail or a leg.
const MARGIN: f32 = 0.1;
/// A box with more of the picture than this is not worth a second pass of the encoder.
const MOST_OF_IT: f32 = 0.7;

/// A picture shows the subject if its best region scores this share of the usual picture's.
const FLOOR: f32 = 0.5;
/// The ways in which surroundings differ most, which the classifier is not shown.
const SURROUNDINGS: usize = 8;

#[derive(Debug, Clone)]
pub struct Subject {
    pub words: Vec<String>,
    /// A centred unit row per word, and last their mean.
    directions: Array2<f32>,
    region_mean: Array1<f32>,
    /// A picture whose best region scores lower does not show it.
    floor: f32,
    /// Orthonormal rows.
    surroundings: Array2<f32>,
}

impl Subject {
    /// `texts` has an embedding per word. It is found in every picture until it is [fitted](Self::fitted).
    pub fn new(
        words: Vec<String>,
        texts: ArrayView2<f32>,
        calibration: &Calibration,
    ) -> Self {
        let each = centred(texts, calibration.text_mean.view());
        let all = unit(mean_row(each.view()).insert_axis(Axis(0)));
        let directions = ndarray::concatenate![Axis(0), each, all];
        let (region_mean, surroundings) =
            (calibration.region_mean.clone(), Array2::zeros((1, texts.ncols())));
        Self { words, directions, region_mean, floor: -1.0, surroundings }
    }

    /// Knowing how clear it usually is in these pictures, and what lies round it.
    pub fn fitted(self, sample: &[Regions]) -> Self {
        let floor = FLOOR * quantile(parallel::map(sample, |regions| self.clarity(regions)), 0.5);
        let backdrops = parallel::map(sample, |regions| self.backdrop(regions));
        let backdrops =
            unit(Array2::from_shape_fn((sample.len(), self.region_mean.len()), |(row, at)| {
                backdrops[row][at]
            }));
        let count =
            SURROUNDINGS.min(sample.len() / FEWEST_AVERAGED).min(backdrops.ncols() / SURROUNDINGS);
        Self {
            floor,
            surroundings: Spread::of(backdrops.view(), &vec![0; sample.len()], count)
                .scaled(|_| 1.0),
            ..self
        }
    }

    /// A box still holds some of what lies round its subject. This takes that out of embeddings.
    pub fn without_surroundings(&self, embeddings: Array2<f32>) -> Array2<f32> {
        unit(project_out(embeddings, self.surroundings.view()))
    }

    fn rows(&self, regions: &Regions) -> Array2<f32> {
        centred(regions.embeddings().view(), self.region_mean.view())
    }

    /// For each region, the mean of its cosines to its nearest word and to all the words.
    fn scores(&self, regions: &Regions) -> Vec<f32> {
        let cosines = self.rows(regions).dot(&self.directions.t());
        let score = |row: ndarray::ArrayView1<f32>| {
            let best = row.iter().take(self.words.len()).copied().fold(-1.0, f32::max);
            (best + row[row.len() - 1]) / 2.0
        };
        cosines.outer_iter().map(score).collect()
    }

    /// The best region's score.
    pub fn clarity(&self, regions: &Regions) -> f32 {
        self.scores(regions).into_iter().fold(-1.0, f32::max)
    }

    fn bounds(&self, regions: &Regions, share: f32) -> Option<Edges> {
        let scores = Some(self.scores(regions))
            .filter(|all| all.iter().any(|&score| score >= self.floor))?;
        let (cells, side) = (heat(regions, regions.traces().as_ref(), &scores), regions.side());
        let inside = cells.iter().positions(|&cell| cell >= share);
        let (left, right) = inside.clone().map(|cell| cell % side).minmax().into_option()?;
        let (top, bottom) = inside.map(|cell| cell / side).minmax().into_option()?;
        Some([left, top, right + 1, bottom + 1].map(|edge| edge as f32 / side as f32))
    }

    /// The share of the picture that the box round it takes.
    pub fn area(&self, regions: &Regions) -> f32 {
        self.bounds(regions, IN_BOX).map_or(1.0, area)
    }

    /// The box to judge a picture by.
    pub fn locate(&self, regions: &Regions) -> Edges {
        self.bounds(regions, IN_BOX).filter(|&edges| area(edges) < MOST_OF_IT).unwrap_or(WHOLE)
    }

    /// A wider box, outside which nothing of it is left.
    pub fn extent(&self, regions: &Regions) -> Option<Edges> {
        let [left, top, right, bottom] = self.bounds(regions, IN_EXTENT)?;
        let (across, down) = (MARGIN * (right - left), MARGIN * (bottom - top));
        Some(
            [left - across, top - down, right + across, bottom + down]
                .map(|edge| edge.clamp(0.0, 1.0)),
        )
    }

    /// The sum of the half of the patches that are least like it, as their regions' centred embeddings.
    fn backdrop(&self, regions: &Regions) -> Array1<f32> {
        let scores = self.scores(regions);
        let middle = quantile(regions.patches().map(|(region, _)| scores[region]).collect(), 0.5);
        let weight =
            |(size, &score): (usize, &f32)| if score <= middle { size as f32 } else { 0.0 };
        Array1::from_iter(regions.sizes().into_iter().zip(&scores).map(weight))
            .dot(&self.rows(regions))
    }

    pub(crate) fn load(file: &ModelFile) -> Result<Option<Self>, Fault> {
        let (Some((words, floor)), width) = (file.get("subject")?, file.shape()?.1) else {
            return Ok(None);
        };
        let directions = file.tensor("subject.directions", (ANY, width))?;
        Ok(Some(Self {
            words,
            floor,
            directions,
            region_mean: file.tensor("subject.region_mean", width)?,
            surroundings: file.tensor("subject.surroundings", (ANY, width))?,
        }))
    }

    pub(crate) fn store(&self, file: &mut ModelFile) {
        file.set("subject", (&self.words, self.floor));
        file.put("subject.directions", self.directions.view());
        file.put("subject.surroundings", self.surroundings.view());
        file.put("subject.region_mean", self.region_mean.view());
    }
}

fn area([left, top, right, bottom]: Edges) -> f32 {
    (right - left) * (bottom - top)
}
