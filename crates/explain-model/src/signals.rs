//! Pictures, as a method takes them.

use std::sync::Arc;

use clip_embed::Regions;
use image_sets::{Edges, WHOLE};
use ndarray::{ArcArray2, ArrayView2, Axis};

use crate::Result;
use explain_numeric::{Spread, accept_row, keep_rows, select};

/// A model is handed to others, so no mean in it is of fewer pictures, but for a class that has no more.
pub const FEWEST_AVERAGED: usize = 5;

/// With at most one direction for each few pictures, so that none stands for one picture.
pub(super) fn spread(rows: ArrayView2<f32>, labels: &[usize]) -> Spread {
    Spread::of(rows, labels, (labels.len() / FEWEST_AVERAGED).min(64))
}

/// Gives each picture's regions when they are wanted, since all of them may not fit in memory.
#[derive(Clone)]
pub struct RegionSource(Arc<dyn Fn(usize) -> Result<Regions> + Send + Sync>);

impl RegionSource {
    pub fn new(get: impl Fn(usize) -> Result<Regions> + Send + Sync + 'static) -> Self {
        Self(Arc::new(get))
    }

    pub fn get(&self, row: usize) -> Result<Regions> {
        self.0(row)
    }
}

/// A unit embedding per picture, and its regions if it has any. A clone shares them.
#[derive(Clone)]
pub struct Signals {
    pub embeddings: ArcArray2<f32>,
    pub regions: Option<RegionSource>,
    /// Present if those are of a box in each picture.
    pub crops: Option<Arc<Crops>>,
    /// Present if each row asks whether a picture has one of several labels.
    pub questions: Option<Questions>,
}

#[derive(Clone)]
pub struct Questions {
    /// By row.
    pub labels: Arc<[usize]>,
    /// What each label's regions look like.
    pub directions: ArcArray2<f32>,
}

impl Questions {
    pub fn label(&self, row: usize) -> usize {
        self.labels[row]
    }
}

#[derive(Clone)]
pub struct Crops {
    pub boxes: Vec<Edges>,
    /// Of the uncropped pictures.
    pub whole: Signals,
}

impl Signals {
    pub fn new(
        embeddings: impl Into<ArcArray2<f32>>,
        regions: Option<RegionSource>,
    ) -> Self {
        Self { embeddings: embeddings.into(), regions, crops: None, questions: None }
    }

    pub fn whole(&self) -> &Self {
        self.crops.as_ref().map_or(self, |crops| &crops.whole)
    }

    /// What novelty is judged on: the picture, and not its part that looks like one label.
    pub fn of_picture(&self) -> ArrayView2<'_, f32> {
        self.questions.as_ref().map_or(self, |_| self.whole()).embeddings.view()
    }

    /// The box that a picture is judged by.
    pub fn edges(&self, row: usize) -> Edges {
        self.crops.as_ref().map_or(WHOLE, |crops| crops.boxes[row])
    }

    /// From a caller's rows, of which those that the encoder gave keep their exact values.
    pub fn checked(rows: ArrayView2<f32>, dimensions: usize) -> Result<Self> {
        let (atoms, signals) = (dimensions, rows.ncols());
        if atoms != signals {
            return Err(ip_omp::Error::DimensionMismatch { atoms, signals }.into());
        }
        let mut embeddings = rows.as_standard_layout().into_owned();
        for (index, row) in embeddings.outer_iter_mut().enumerate() {
            accept_row(row).ok_or(ip_omp::Error::NonFiniteSignal(index))?;
        }
        Ok(Self::new(embeddings, None))
    }

    pub fn regions(&self) -> Result<&RegionSource> {
        self.regions.as_ref().ok_or(crate::Unusable::NeedsRegions.into())
    }

    /// These rows, then those of `other`.
    pub fn joined(&self, other: &Self) -> Self {
        let first = self.embeddings.nrows();
        let regions = self.regions.clone().zip(other.regions.clone()).map(|(ours, theirs)| {
            RegionSource::new(move |row| {
                row.checked_sub(first).map_or_else(|| ours.get(row), |row| theirs.get(row))
            })
        });
        let crops = self.crops.as_ref().zip(other.crops.as_ref()).map(|(ours, theirs)| {
            Arc::new(Crops {
                boxes: [&*ours.boxes, &theirs.boxes].concat(),
                whole: ours.whole.joined(&theirs.whole),
            })
        });
        Self {
            embeddings: ndarray::concatenate![Axis(0), self.embeddings, other.embeddings].into(),
            questions: self.questions.clone().zip(other.questions.clone()).map(|(ours, theirs)| {
                Questions { labels: [ours.labels, theirs.labels].concat().into(), ..ours }
            }),
            regions,
            crops,
        }
    }

    /// These rows, which must ascend. They are moved and not copied, unless a clone shares them.
    pub fn keep(self, kept: &[usize]) -> Self {
        let embeddings = match self.embeddings.try_into_owned_nocopy() {
            Ok(unshared) => keep_rows(unshared, kept),
            Err(shared) => shared.select(Axis(0), kept),
        };
        let crops = self.crops.map(|all| {
            Arc::new(Crops { boxes: select(&all.boxes, kept), whole: all.whole.clone().keep(kept) })
        });
        let questions =
            self.questions.map(|all| Questions { labels: select(&all.labels, kept).into(), ..all });
        let kept = kept.to_vec();
        let regions = self.regions.map(|all| RegionSource::new(move |row| all.get(kept[row])));
        Self { embeddings: embeddings.into(), regions, crops, questions }
    }
}
