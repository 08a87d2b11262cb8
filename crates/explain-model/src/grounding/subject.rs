//! Finds the subject of a picture: the thing that the classes are about, such as a bird.

use clip_embed::Regions;
use explain_numeric::{Spread, centred, mean_row, parallel, project_out, quantile, unit};
use image_sets::{Edges, WHOLE};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate};

use super::calibration::Calibration;
use super::map::heat;
use crate::anonymity::FEWEST_AVERAGED;
use crate::format::{ANY, Fault, ModelFile};

/// The tuned numbers of finding a subject.
struct SubjectParams {
    /// The subject's box holds every patch with at least this share of the heat map's peak.
    box_heat: f32,
    /// The subject's extent, which is wider, holds every patch with at least this share.
    extent_heat: f32,
    /// The extent is widened on each side by this share of its size, for a tail or a leg.
    extent_margin: f32,
    /// A box that covers this share of the picture is not worth a second pass of the encoder.
    max_box_area: f32,
    /// A picture shows the subject if its clarity is at least this share of the median picture's.
    min_clarity_share: f32,
    /// The most directions of variation in the surroundings that are hidden from the classifier.
    max_surroundings: usize,
    /// At most one direction is hidden for every this many dimensions of an embedding.
    dimensions_per_surrounding: usize,
}

const PARAMS: SubjectParams = SubjectParams {
    box_heat: 0.25,
    extent_heat: 0.08,
    extent_margin: 0.1,
    max_box_area: 0.7,
    min_clarity_share: 0.5,
    max_surroundings: 8,
    dimensions_per_surrounding: 8,
};

/// Finds the thing that the classes are about, so that a picture can be judged by a box round it.
#[derive(Debug, Clone)]
pub struct Subject {
    /// The words that name the subject.
    pub words: Vec<String>,
    /// A centred unit row for each word, and a last one for their mean.
    directions: Array2<f32>,
    /// The mean on which regions are centred.
    region_mean: Array1<f32>,
    /// A picture whose best region scores below this does not show the subject.
    floor: f32,
    /// The directions in which the subject's surroundings differ most, as orthonormal rows.
    surroundings: Array2<f32>,
}

impl Subject {
    /// Makes a subject from its words, each of which has its embedding in `texts`. Until it is
    /// [fitted](Self::fitted), it is found in every picture.
    pub fn new(words: Vec<String>, texts: ArrayView2<f32>, calibration: &Calibration) -> Self {
        let of_each_word = centred(texts, calibration.text_mean.view());
        let of_all_words = unit(mean_row(of_each_word.view()).insert_axis(Axis(0)));

        Self {
            words,
            directions: concatenate![Axis(0), of_each_word, of_all_words],
            region_mean: calibration.region_mean.clone(),
            floor: -1.0,
            surroundings: Array2::zeros((1, texts.ncols())),
        }
    }

    /// Learns from a sample of pictures how clear the subject usually is, and what lies round it.
    pub fn fitted(self, sample: &[Regions]) -> Self {
        let clarities = parallel::map(sample, |regions| self.clarity(regions));
        let floor = PARAMS.min_clarity_share * quantile(clarities, 0.5);

        let backdrops = parallel::map(sample, |regions| self.backdrop(regions));
        let shape = (sample.len(), self.region_mean.len());
        let backdrops = unit(Array2::from_shape_fn(shape, |(row, column)| backdrops[row][column]));

        let count = PARAMS
            .max_surroundings
            .min(sample.len() / FEWEST_AVERAGED)
            .min(backdrops.ncols() / PARAMS.dimensions_per_surrounding);
        let one_class = vec![0; sample.len()];
        let surroundings = Spread::of(backdrops.view(), &one_class, count).scaled(|_| 1.0);

        Self { floor, surroundings, ..self }
    }

    /// Projects the surroundings out of the embeddings of boxes, which always hold some of them.
    pub fn without_surroundings(&self, embeddings: Array2<f32>) -> Array2<f32> {
        unit(project_out(embeddings, self.surroundings.view()))
    }

    /// Returns how clearly a picture shows the subject, which is the score of its best region.
    pub fn clarity(&self, regions: &Regions) -> f32 {
        self.scores(regions).into_iter().fold(-1.0, f32::max)
    }

    /// Returns the share of the picture that the subject's box covers, or 1 if it is not found.
    pub fn area(&self, regions: &Regions) -> f32 {
        self.bounds(regions, PARAMS.box_heat).map_or(1.0, area)
    }

    /// Returns the box by which to judge a picture. That is the whole picture if the subject is not
    /// found, or fills most of it.
    pub fn locate(&self, regions: &Regions) -> Edges {
        match self.bounds(regions, PARAMS.box_heat) {
            Some(edges) if area(edges) < PARAMS.max_box_area => edges,
            _ => WHOLE,
        }
    }

    /// Returns a wider box that is meant to hold all of the subject, or `None` if it is not found.
    pub fn extent(&self, regions: &Regions) -> Option<Edges> {
        let [left, top, right, bottom] = self.bounds(regions, PARAMS.extent_heat)?;
        let across = PARAMS.extent_margin * (right - left);
        let down = PARAMS.extent_margin * (bottom - top);

        let widened = [left - across, top - down, right + across, bottom + down];
        Some(widened.map(|edge| edge.clamp(0.0, 1.0)))
    }

    fn centred_regions(&self, regions: &Regions) -> Array2<f32> {
        centred(regions.embeddings().view(), self.region_mean.view())
    }

    /// Scores each region by the mean of two cosines: to the nearest word, and to the words' mean.
    fn scores(&self, regions: &Regions) -> Vec<f32> {
        let score = |cosines: ArrayView1<f32>| {
            let to_nearest = cosines.iter().take(self.words.len()).copied().fold(-1.0, f32::max);
            let to_mean = cosines[cosines.len() - 1];
            (to_nearest + to_mean) / 2.0
        };

        let cosines = self.centred_regions(regions).dot(&self.directions.t());
        cosines.outer_iter().map(score).collect()
    }

    /// Returns the smallest box round the patches that have at least `min_heat`, or `None` if the
    /// picture does not show the subject.
    fn bounds(&self, regions: &Regions, min_heat: f32) -> Option<Edges> {
        let scores = self.scores(regions);
        if !scores.iter().any(|&score| score >= self.floor) {
            return None;
        }

        let side = regions.side();
        let cells = heat(regions, regions.traces().as_ref(), &scores);
        let hot_cells = cells.iter().positions(|&cell| cell >= min_heat);

        let (left, right) = hot_cells.clone().map(|cell| cell % side).minmax().into_option()?;
        let (top, bottom) = hot_cells.map(|cell| cell / side).minmax().into_option()?;
        Some([left, top, right + 1, bottom + 1].map(|edge| edge as f32 / side as f32))
    }

    /// Describes what lies round the subject. It takes the half of the patches that are least like
    /// the subject, and adds up the centred embeddings of their regions.
    fn backdrop(&self, regions: &Regions) -> Array1<f32> {
        let scores = self.scores(regions);
        let patch_scores = regions.patches().map(|(region, _)| scores[region]).collect();
        let median = quantile(patch_scores, 0.5);

        let sized = regions.sizes().into_iter().zip(&scores);
        let weights: Array1<f32> =
            sized.map(|(size, &score)| if score <= median { size as f32 } else { 0.0 }).collect();

        weights.dot(&self.centred_regions(regions))
    }

    /// Reads the subject from a model's file, if the model has one.
    pub(crate) fn load(file: &ModelFile) -> Result<Option<Self>, Fault> {
        let header: Option<(Vec<String>, f32)> = file.get("subject")?;
        let (_, dimensions) = file.shape()?;
        let Some((words, floor)) = header else {
            return Ok(None);
        };

        Ok(Some(Self {
            words,
            floor,
            directions: file.tensor("subject.directions", (ANY, dimensions))?,
            region_mean: file.tensor("subject.region_mean", dimensions)?,
            surroundings: file.tensor("subject.surroundings", (ANY, dimensions))?,
        }))
    }

    /// Writes the subject to a model's file.
    pub(crate) fn store(&self, file: &mut ModelFile) {
        file.set("subject", (&self.words, self.floor));
        file.put("subject.directions", self.directions.view());
        file.put("subject.surroundings", self.surroundings.view());
        file.put("subject.region_mean", self.region_mean.view());
    }
}

/// Returns the share of a picture that a box covers.
fn area(edges: Edges) -> f32 {
    let [left, top, right, bottom] = edges;
    (right - left) * (bottom - top)
}
