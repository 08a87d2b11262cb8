//! Looks for words in a picture's regions.

use std::collections::BTreeMap;

use clip_embed::Regions;
use explain_base::{Progress, Result};
use explain_numeric::{Scorer, centred, parallel, unit};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate};

use super::calibration::Calibration;
use super::map::heat;

/// The tuned numbers of the detector.
struct DetectorParams {
    /// The weight of a word's similarity to ordinary regions, which centring would otherwise hide.
    prior_weight: f32,
    /// The weight of the logarithm of a region's number of patches.
    size_weight: f32,
    /// A region's best word explains away the words that score more than this much lower.
    rival_margin: f32,
    /// Two words are in the same place if their maps share more than this much of their union.
    same_place_overlap: f32,
}

const PARAMS: DetectorParams = DetectorParams {
    prior_weight: 2.0,
    size_weight: 0.04,
    rival_margin: 0.02,
    same_place_overlap: 0.6,
};

/// Tells which of a list of words can be seen in a picture.
///
/// A word's evidence in a region with the embedding `r` is
/// `<unit(r − region_mean), direction> + prior`, plus a bonus for the region's size.
#[derive(Debug, Clone, PartialEq)]
pub struct Detector {
    /// The mean region of ordinary photographs, on which regions are centred.
    pub region_mean: Array1<f32>,
    /// Each word's centred embedding, as a unit row.
    pub directions: Array2<f32>,
    /// For each word, a term for how much it resembles ordinary regions.
    pub priors: Array1<f32>,
    /// A word counts as seen if its evidence is above this.
    pub threshold: f32,
    /// Texts that are not among the words, but can explain them away.
    pub(crate) rivals: Option<Rivals>,
    /// Whether only the clearest is seen of the words and rivals that lie in the same place.
    pub(crate) one_word_per_place: bool,
    /// The words that are never seen, in ascending order. They still explain away other words.
    pub(crate) set_aside: Vec<usize>,
}

/// Texts that compete with a detector's words for each region, and are never named themselves.
///
/// Where the best word for a motorcycle is missing, the next best is seen in its place, and that
/// may be "a scooter".
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Rivals {
    pub directions: Array2<f32>,
    pub priors: Array1<f32>,
}

impl Rivals {
    /// Makes the rivals whose embeddings are `texts`, if there are any.
    pub fn new(texts: ArrayView2<f32>, calibration: &Calibration) -> Option<Self> {
        if texts.is_empty() {
            return None;
        }
        let Detector { directions, priors, .. } = Detector::new(texts, calibration, None);
        Some(Self { directions, priors })
    }
}

/// A word that is seen in a picture.
#[derive(Debug, Clone, Copy)]
pub struct Sighting {
    /// The word's index in the detector.
    pub word: usize,
    /// The word's highest evidence in any region that no other word fits clearly better.
    pub evidence: f32,
}

/// What a detector found in one picture.
pub struct Detections {
    /// The words that are seen, in the detector's order.
    pub sightings: Vec<Sighting>,
    /// The picture's regions, as centred unit rows.
    pub regions: Array2<f32>,
}

impl Detector {
    /// Makes a detector for the words whose embeddings are `texts`. A `threshold` replaces the
    /// calibration's.
    pub fn new(texts: ArrayView2<f32>, calibration: &Calibration, threshold: Option<f64>) -> Self {
        let centred_texts = &texts - &calibration.text_mean;
        let ordinary_region = unit(calibration.region_mean.clone().insert_axis(Axis(0)));
        let priors = centred_texts.dot(&ordinary_region.row(0)) * PARAMS.prior_weight;

        Self {
            region_mean: calibration.region_mean.clone(),
            directions: unit(centred_texts),
            priors,
            threshold: threshold.map_or(calibration.threshold, |given| given as f32),
            rivals: None,
            one_word_per_place: false,
            set_aside: Vec::new(),
        }
    }

    /// Returns a detector for only these words, in this order.
    pub(crate) fn of_words(&self, words: &[usize]) -> Self {
        Self {
            region_mean: self.region_mean.clone(),
            directions: self.directions.select(Axis(0), words),
            priors: self.priors.select(Axis(0), words),
            threshold: self.threshold,
            rivals: None,
            one_word_per_place: false,
            set_aside: Vec::new(),
        }
    }

    /// Returns a function that gives each word's highest evidence in any region of one picture,
    /// whether or not another word fits that region better.
    pub(crate) fn gauge(&self) -> impl Fn(&Regions) -> Vec<f32> + Sync {
        let scorer = Scorer::new(self.directions.view(), &self.priors.to_vec());

        move |regions| {
            let rows = centred(regions.embeddings().view(), self.region_mean.view());
            let all_scores = scorer.scores(rows.view());

            let mut highest = vec![f32::MIN; self.priors.len()];
            for (scores, patch_count) in all_scores.chunks(highest.len()).zip(regions.sizes()) {
                let size_bonus = size_bonus(patch_count);
                for (evidence, score) in highest.iter_mut().zip(scores) {
                    *evidence = evidence.max(score + size_bonus);
                }
            }
            highest
        }
    }

    /// Returns the words that are seen in each of the pictures `rows`, whose regions are fetched by
    /// calling `regions`.
    pub fn sightings(
        &self,
        regions: impl Fn(usize) -> Result<Regions> + Sync,
        rows: &[usize],
        progress: &Progress,
    ) -> Result<Vec<Vec<Sighting>>> {
        let stage = progress.stage("looking for words", rows.len());
        let scan = self.scanner();

        parallel::try_map(rows, |&row| {
            let detections = scan(&regions(row)?)?;
            stage.advance(1)?;
            Ok(detections.sightings)
        })
    }

    /// Returns a function that looks for the words in one picture. Making it packs the words for
    /// fast products, so keep it for many pictures.
    pub fn scanner(&self) -> impl Fn(&Regions) -> Result<Detections> + Sync {
        let scorer = match &self.rivals {
            Some(rivals) => Scorer::new(
                concatenate![Axis(0), self.directions, rivals.directions].view(),
                &concatenate![Axis(0), self.priors, rivals.priors].to_vec(),
            ),
            None => Scorer::new(self.directions.view(), &self.priors.to_vec()),
        };
        move |regions| self.scan(&scorer, regions)
    }

    fn scan(&self, scorer: &Scorer, regions: &Regions) -> Result<Detections> {
        let atoms = self.region_mean.len();
        let signals = regions.dimensions();
        if atoms != signals {
            return Err(ip_omp::Error::DimensionMismatch { atoms, signals }.into());
        }

        let rows = centred(regions.embeddings().view(), self.region_mean.view());
        let all_scores = scorer.scores(rows.view());
        let scores_by_region = all_scores.chunks((all_scores.len() / rows.nrows()).max(1));

        let mut best_evidence = BTreeMap::new();
        for (scores, patch_count) in scores_by_region.zip(regions.sizes()) {
            let size_bonus = size_bonus(patch_count);
            let clear_enough = self.threshold - size_bonus;

            // The region's best word explains away any word that fits it clearly worse.
            let best_score = scores.iter().copied().fold(f32::MIN, f32::max);
            let near_the_best = best_score - PARAMS.rival_margin;

            let min_score = near_the_best.max(clear_enough);
            for (word, &score) in scores.iter().enumerate() {
                if score > min_score {
                    let evidence = best_evidence.entry(word).or_insert(f32::MIN);
                    *evidence = (score + size_bonus).max(*evidence);
                }
            }
        }

        let mut sightings: Vec<Sighting> =
            best_evidence.into_iter().map(|(word, evidence)| Sighting { word, evidence }).collect();
        if self.one_word_per_place && sightings.len() > 1 {
            sightings = self.clearest_in_each_place(sightings, regions, &rows);
        }

        sightings.retain(|sighting| self.may_name(sighting.word));
        Ok(Detections { sightings, regions: rows })
    }

    /// Whether this index is that of a word which is not set aside. The rivals follow the words.
    pub(crate) fn may_name(&self, word: usize) -> bool {
        word < self.priors.len() && self.set_aside.binary_search(&word).is_err()
    }

    /// Suppresses each sighting whose map is much the same as a clearer one's. One thing would
    /// otherwise be both "a wine bottle" and "a jar", and no test of its place could tell which.
    fn clearest_in_each_place(
        &self,
        mut sightings: Vec<Sighting>,
        regions: &Regions,
        rows: &Array2<f32>,
    ) -> Vec<Sighting> {
        sightings.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        let traces = regions.traces();

        let mut places: Vec<Vec<f32>> = Vec::new();
        sightings.retain(|sighting| {
            let scores = rows.dot(&self.direction(sighting.word)).to_vec();
            let place = heat(regions, traces.as_ref(), &scores);

            let is_new =
                places.iter().all(|taken| overlap(taken, &place) <= PARAMS.same_place_overlap);
            if is_new {
                places.push(place);
            }
            is_new
        });

        sightings.sort_by_key(|sighting| sighting.word);
        sightings
    }

    /// The direction of a word, or of a rival.
    fn direction(&self, index: usize) -> ArrayView1<'_, f32> {
        match (&self.rivals, index.checked_sub(self.priors.len())) {
            (Some(rivals), Some(rival)) => rivals.directions.row(rival),
            _ => self.directions.row(index),
        }
    }
}

/// The intersection of two heat maps, as a share of their union.
fn overlap(a: &[f32], b: &[f32]) -> f32 {
    let intersection: f32 = a.iter().zip(b).map(|(a, b)| a.min(*b)).sum();
    let union: f32 = a.iter().zip(b).map(|(a, b)| a.max(*b)).sum();
    intersection / union
}

/// A small region scores high by chance more often, so a large one gets a bonus.
fn size_bonus(patch_count: usize) -> f32 {
    PARAMS.size_weight * (patch_count as f32).ln()
}
