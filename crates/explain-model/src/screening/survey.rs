//! What the tests of the words are given.

use explain_base::Result;
use explain_numeric::parallel;
use itertools::Itertools;
use ndarray::Array2;

use crate::grounding::{Calibration, Detector, Sighting};
use crate::training_set::TrainingSet;

/// Some training pictures, and the words that are seen in each. A picture goes by its index here.
pub(crate) struct Survey<'a> {
    pub training: &'a TrainingSet<'a>,
    pub calibration: &'a Calibration,
    pub detector: &'a Detector,
    /// Each picture's row in the training set.
    pub rows: &'a [usize],
    pub sightings: &'a [Vec<Sighting>],
}

impl Survey<'_> {
    /// Lists the words that are seen in any picture, in ascending order.
    pub fn seen_words(&self) -> Vec<usize> {
        self.sightings.iter().flatten().map(|sighting| sighting.word).sorted().dedup().collect()
    }

    /// Returns a row for each of the `pictures`, with the highest evidence of each word that the
    /// `detector` has.
    pub fn evidence(&self, detector: &Detector, pictures: &[usize]) -> Result<Array2<f32>> {
        let source = self.training.signals.regions()?;
        let gauge = detector.gauge();

        let rows = parallel::try_map(pictures, |&picture| {
            self.training.progress.go_on()?;
            source.get(self.rows[picture]).map(|regions| gauge(&regions))
        })?;
        Ok(Array2::from_shape_fn((rows.len(), detector.priors.len()), |(row, word)| {
            rows[row][word]
        }))
    }
}
