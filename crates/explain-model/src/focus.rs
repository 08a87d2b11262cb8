//! What each head sees of a picture.
//!
//! A picture's embedding is dominated by its largest thing, so it says little about a small one. A
//! head that decides on one label therefore looks mostly at the regions that resemble that label.

use std::ops::Range;

use explain_base::{Result, Unusable};
use explain_numeric::{centred, mean_row, parallel, unit};
use ndarray::{ArcArray2, Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::format::{Fault, ModelFile};
use crate::grounding::{Calibration, region_weights};
use crate::signals::Signals;

struct FocusParams {
    /// The weight of the whole picture, where the label's regions have weight 1. It lets a head
    /// learn a label whose name means nothing to the encoder.
    whole_picture_weight: f32,
    /// The limit on the number of pictures times heads. Each such pair takes about 6 kB.
    max_views: usize,
}

const PARAMS: FocusParams = FocusParams { whole_picture_weight: 0.5, max_views: 500_000 };

/// The embeddings that each head codes.
#[derive(Clone)]
pub struct Views {
    /// The pictures themselves.
    pub pictures: Signals,
    head_count: usize,
    /// The one head that is to be coded, if the others are not wanted.
    only_head: Option<usize>,
    /// A row per picture for each head, or one such array if all heads see the same.
    distinct: Vec<ArcArray2<f32>>,
    /// What each head's regions look like, if the heads look at regions of their own.
    directions: Option<ArcArray2<f32>>,
}

impl Views {
    /// Makes the views of heads that all see the pictures' own embeddings.
    pub(crate) fn shared(pictures: Signals, head_count: usize) -> Self {
        let distinct = vec![pictures.embeddings.clone()];
        Self { pictures, head_count, only_head: None, distinct, directions: None }
    }

    /// The number of pictures.
    pub(crate) fn len(&self) -> usize {
        self.pictures.embeddings.nrows()
    }

    pub(crate) fn head_count(&self) -> usize {
        self.head_count
    }

    /// The heads that are wanted. A method may leave out the codes of the others.
    pub(crate) fn wanted_heads(&self) -> Range<usize> {
        self.only_head.map_or(0..self.head_count, |head| head..head + 1)
    }

    /// Marks views that all heads share as wanted for only one of them.
    pub(crate) fn only_for(self, head: usize) -> Self {
        Self { only_head: Some(head), ..self }
    }

    /// A unit row for each picture, as one head sees it.
    pub fn of_head(&self, head: usize) -> ArrayView2<'_, f32> {
        self.distinct[head % self.distinct.len()].view()
    }

    /// The direction that a head's regions resemble, if it looks at regions of its own.
    pub(crate) fn direction(&self, head: usize) -> Option<ArrayView1<'_, f32>> {
        self.directions.as_ref().map(|directions| directions.row(head))
    }

    /// The mean embedding, over all pictures and heads.
    pub(crate) fn mean(&self) -> Array1<f32> {
        let mut sum = Array1::zeros(self.pictures.embeddings.ncols());
        for rows in &self.distinct {
            sum += &mean_row(rows.view());
        }
        sum / self.distinct.len() as f32
    }

    /// Returns the result of `work` on each head's rows. Heads that see the same share one call.
    pub(crate) fn map_heads<T: Clone>(
        &self,
        work: impl Fn(ArrayView2<f32>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let results = self.distinct.iter().map(|rows| work(rows.view()));
        let mut results: Vec<T> = results.collect::<Result<_>>()?;
        while results.len() < self.head_count {
            results.push(results[0].clone());
        }
        Ok(results)
    }
}

/// Gives each head its own view of a picture.
#[derive(Debug, Clone)]
pub struct Focus {
    /// For each head, the centred unit embedding of its label's name.
    directions: Array2<f32>,
    /// The mean region of ordinary photographs.
    region_mean: Array1<f32>,
    /// The mean embedding of the training pictures.
    picture_mean: Array1<f32>,
    /// Each head's mean view of the training pictures. It is subtracted, because views would
    /// otherwise differ more between heads than between pictures with and without a label.
    means: Array2<f32>,
}

impl Focus {
    /// Learns the focus from an embedded name for each head. It also returns the training views.
    pub(crate) fn fit(
        names: ArrayView2<f32>,
        calibration: &Calibration,
        train: &Signals,
    ) -> Result<(Self, Views)> {
        let mut focus = Self {
            directions: centred(names, calibration.text_mean.view()),
            region_mean: calibration.region_mean.clone(),
            picture_mean: mean_row(train.embeddings.view()),
            means: Array2::zeros(names.dim()),
        };

        let pooled = focus.pool(train)?;
        for of_picture in &pooled {
            focus.means += of_picture;
        }
        focus.means /= pooled.len() as f32;

        let views = focus.centre(train, &pooled);
        Ok((focus, views))
    }

    /// Returns what each head sees of these pictures.
    pub(crate) fn views(&self, pictures: &Signals) -> Result<Views> {
        Ok(self.centre(pictures, &self.pool(pictures)?))
    }

    /// Returns what one head sees of these pictures, without the work for the other heads.
    pub(crate) fn view_of_head(&self, pictures: &Signals, head: usize) -> Result<Views> {
        let alone = Self {
            directions: self.directions.select(Axis(0), &[head]),
            means: self.means.select(Axis(0), &[head]),
            region_mean: self.region_mean.clone(),
            picture_mean: self.picture_mean.clone(),
        };

        let head_count = self.directions.nrows();
        Ok(Views { head_count, directions: None, ..alone.views(pictures)? }.only_for(head))
    }

    /// For each picture, returns a unit row per head: the weighted mean of the regions that
    /// resemble the head's label, mixed with the whole picture.
    fn pool(&self, pictures: &Signals) -> Result<Vec<Array2<f32>>> {
        let picture_count = pictures.embeddings.nrows();
        if picture_count * self.directions.nrows() > PARAMS.max_views {
            return Err(Unusable::TooManyQuestions(PARAMS.max_views).into());
        }

        let wholes = centred(pictures.embeddings.view(), self.picture_mean.view());
        // A direction of zeros resembles no region, so no regions are needed.
        let needs_regions = self.directions.iter().any(|&value| value != 0.0);

        parallel::try_map(0..picture_count, |picture| {
            let mut rows = Array2::zeros(self.directions.dim());
            if needs_regions {
                let regions = pictures.regions()?.get(picture)?;
                let parts = centred(regions.embeddings().view(), self.region_mean.view());
                let likenesses = self.directions.dot(&parts.t());

                for (mut row, scores) in rows.outer_iter_mut().zip(likenesses.outer_iter()) {
                    row.assign(&region_weights(&regions, &scores.to_vec()).dot(&parts));
                }
            }
            Ok(unit(unit(rows) + &wholes.row(picture) * PARAMS.whole_picture_weight))
        })
    }

    /// Rearranges pooled rows by head, and subtracts each head's mean.
    fn centre(&self, pictures: &Signals, pooled: &[Array2<f32>]) -> Views {
        let head_count = self.directions.nrows();
        let distinct = parallel::map(0..head_count, |head| {
            let mut rows = Array2::zeros((pooled.len(), self.means.ncols()));
            for (mut row, of_picture) in rows.outer_iter_mut().zip(pooled) {
                row.assign(&(&of_picture.row(head) - &self.means.row(head)));
            }
            unit(rows).into_shared()
        });

        let directions = Some(self.directions.to_shared());
        Views { pictures: pictures.clone(), head_count, only_head: None, distinct, directions }
    }

    pub(crate) fn load(file: &ModelFile, head_count: usize) -> Result<Option<Self>, Fault> {
        if !file.tensors.contains_key("labels.directions") {
            return Ok(None);
        }

        let width = file.shape()?.1;
        Ok(Some(Self {
            directions: file.tensor("labels.directions", (head_count, width))?,
            means: file.tensor("labels.means", (head_count, width))?,
            region_mean: file.tensor("labels.region_mean", width)?,
            picture_mean: file.tensor("labels.picture_mean", width)?,
        }))
    }

    pub(crate) fn store(&self, file: &mut ModelFile) {
        file.put("labels.directions", self.directions.view());
        file.put("labels.means", self.means.view());
        file.put("labels.region_mean", self.region_mean.view());
        file.put("labels.picture_mean", self.picture_mean.view());
    }
}
