//! Looks for words in a picture's regions.

use clip_embed::Regions;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::Calibration;
use explain_numeric::{Scorer, centred, parallel, unit};
use crate::{Progress, Result};

/// The weight of a word's likeness to ordinary regions, which centring would otherwise hide.
const PRIOR: f32 = 2.0;
/// The weight of the logarithm of a region's patches. A small region scores high by chance more often.
const SIZE: f32 = 0.04;
/// A region's best word explains away those that score more than this much lower.
const RIVAL_MARGIN: f32 = 0.02;

/// A word's evidence in a region `r` is `<unit(r − region_mean), direction> + prior + SIZE ln(patches)`.
#[derive(Debug, Clone, PartialEq)]
pub struct Detector {
    pub region_mean: Array1<f32>,
    /// A unit row per word.
    pub directions: Array2<f32>,
    pub priors: Array1<f32>,
    pub threshold: f32,
}

#[derive(Debug, Clone, Copy)]
pub struct Sighting {
    pub word: usize,
    /// In the best region that no other word explains better.
    pub evidence: f32,
}

/// What was found in one picture.
pub struct Detections {
    /// In the order of the words.
    pub sightings: Vec<Sighting>,
    /// The regions as centred unit rows.
    pub regions: Array2<f32>,
}

impl Detector {
    pub fn new(
        texts: ArrayView2<f32>,
        calibration: &Calibration,
        threshold: Option<f64>,
    ) -> Self {
        let (offsets, region_mean) =
            (&texts - &calibration.text_mean, calibration.region_mean.clone());
        let priors = offsets.dot(&unit(region_mean.clone().insert_axis(Axis(0))).row(0)) * PRIOR;
        let threshold = threshold.map_or(calibration.threshold, |given| given as f32);
        Self { region_mean, directions: unit(offsets), priors, threshold }
    }

    /// The words that are seen in each of these pictures.
    pub fn sightings(
        &self,
        regions: impl Fn(usize) -> Result<Regions> + Sync,
        rows: &[usize],
        progress: &Progress,
    ) -> Result<Vec<Vec<Sighting>>> {
        let (stage, scan) = (progress.stage("looking for words", rows.len()), self.scanner());
        let find = |&row: &usize| {
            let sightings = scan(&regions(row)?)?.sightings;
            stage.advance(1).map(|()| sightings)
        };
        parallel::try_map(rows, find)
    }

    /// Packs the words once, for many pictures.
    pub fn scanner(&self) -> impl Fn(&Regions) -> Result<Detections> + Sync {
        let (scorer, words) =
            (Scorer::new(self.directions.view(), &self.priors.to_vec()), self.priors.len());
        move |regions| {
            let (atoms, signals) = (self.region_mean.len(), regions.dimensions());
            if atoms != signals {
                return Err(ip_omp::Error::DimensionMismatch { atoms, signals }.into());
            }
            let rows = centred(regions.embeddings().view(), self.region_mean.view());
            let mut best = std::collections::BTreeMap::new();
            for (scores, size) in scorer.scores(rows.view()).chunks(words).zip(regions.sizes()) {
                let (bonus, peak) =
                    (SIZE * (size as f32).ln(), scores.iter().copied().fold(f32::MIN, f32::max));
                let bar = (peak - RIVAL_MARGIN).max(self.threshold - bonus);
                for (word, score) in scores.iter().enumerate().filter(|(_, score)| **score > bar) {
                    let evidence = best.entry(word).or_insert(f32::MIN);
                    *evidence = (score + bonus).max(*evidence);
                }
            }
            let sightings =
                best.into_iter().map(|(word, evidence)| Sighting { word, evidence }).collect();
            Ok(Detections { sightings, regions: rows })
        }
    }
}
