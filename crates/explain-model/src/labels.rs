//! Several labels a picture. Each is a question with two classes, "not X" and "X", asked of the regions that look like it.

use image_sets::WHOLE;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::format::{Fault, ModelFile};
use super::grounding::region_weights;
use super::{Calibration, Crops, Questions, RegionSource, Signals};
use explain_numeric::{centred, mean_row, parallel, unit};
use crate::{Result, Unusable};

/// The whole picture's weight beside those regions. It serves a label whose name means nothing to the encoder.
const WHOLE_WEIGHT: f32 = 0.5;
/// A row takes about 6 kB.
const MOST_QUESTIONS: usize = 500_000;

pub fn classes_of_labels(labels: &[String]) -> Vec<String> {
    labels.iter().flat_map(|label| [format!("not {label}"), label.clone()]).collect()
}

#[derive(Debug, Clone)]
pub struct Labels {
    /// A centred unit text per label, or zeros where there are no regions to choose from.
    directions: Array2<f32>,
    region_mean: Array1<f32>,
    picture_mean: Array1<f32>,
    /// Of each label's training rows, which would otherwise differ more between labels than between answers.
    means: Array2<f32>,
}

impl Labels {
    /// `texts` has each label's name embedded, if the pictures have regions.
    pub fn fit(
        count: usize,
        texts: Option<(ArrayView2<f32>, &Calibration)>,
        train: &Signals,
    ) -> Result<Self> {
        let (picture_mean, zeros) =
            (mean_row(train.embeddings.view()), Array2::zeros((count, train.embeddings.ncols())));
        let directions =
            texts.map_or(zeros.clone(), |(texts, known)| centred(texts, known.text_mean.view()));
        let region_mean =
            texts.map_or(picture_mean.clone(), |(_, known)| known.region_mean.clone());
        let mut labels = Self { directions, region_mean, picture_mean, means: zeros };
        labels.means =
            labels.pooled(train)?.iter().fold(labels.means.clone(), |sum, rows| sum + rows)
                / train.embeddings.nrows() as f32;
        Ok(labels)
    }

    pub fn len(&self) -> usize {
        self.directions.nrows()
    }

    /// For each picture, a row per label.
    fn pooled(&self, pictures: &Signals) -> Result<Vec<Array2<f32>>> {
        if pictures.embeddings.nrows() * self.len() > MOST_QUESTIONS {
            return Err(Unusable::TooManyQuestions(MOST_QUESTIONS).into());
        }
        let (wholes, looks) = (
            centred(pictures.embeddings.view(), self.picture_mean.view()),
            self.directions.iter().any(|&value| value != 0.0),
        );
        parallel::try_map(0..wholes.nrows(), |picture| {
            let mut rows = Array2::zeros(self.directions.dim());
            if looks {
                let regions = pictures.regions()?.get(picture)?;
                let parts = centred(regions.embeddings().view(), self.region_mean.view());
                for (mut row, scores) in
                    rows.outer_iter_mut().zip(self.directions.dot(&parts.t()).outer_iter())
                {
                    row.assign(&region_weights(&regions, &scores.to_vec()).dot(&parts));
                }
            }
            Ok(unit(unit(rows) + &wholes.row(picture) * WHOLE_WEIGHT) - &self.means)
        })
    }

    /// A row for each picture and label, picture by picture.
    pub fn ask(&self, pictures: &Signals) -> Result<Signals> {
        let (count, pooled) = (self.len(), self.pooled(pictures)?);
        let rows = Vec::from_iter((0..pooled.len() * count).map(|row| row / count));
        let embeddings = Array2::from_shape_fn((rows.len(), self.means.ncols()), |(row, at)| {
            pooled[row / count][[row % count, at]]
        });
        let regions =
            pictures.regions.clone().map(|all| RegionSource::new(move |row| all.get(row / count)));
        let whole = Signals::new(pictures.embeddings.select(Axis(0), &rows), regions.clone());
        let questions = Questions {
            labels: (0..rows.len()).map(|row| row % count).collect(),
            directions: self.directions.to_shared(),
        };
        let crops = Crops { boxes: vec![WHOLE; rows.len()], whole };
        Ok(Signals {
            crops: Some(crops.into()),
            questions: Some(questions),
            ..Signals::new(unit(embeddings), regions)
        })
    }

    /// `count` is the number of labels, if the model has several.
    pub(super) fn load(file: &ModelFile, count: usize) -> Result<Option<Self>, Fault> {
        let width = file.shape()?.1;
        let read = || {
            Ok(Self {
                directions: file.tensor("labels.directions", (count, width))?,
                means: file.tensor("labels.means", (count, width))?,
                region_mean: file.tensor("labels.region_mean", width)?,
                picture_mean: file.tensor("labels.picture_mean", width)?,
            })
        };
        (count > 0).then(read).transpose()
    }

    pub(super) fn store(&self, file: &mut ModelFile) {
        file.put("labels.directions", self.directions.view());
        file.put("labels.means", self.means.view());
        file.put("labels.region_mean", self.region_mean.view());
        file.put("labels.picture_mean", self.picture_mean.view());
    }
}
