//! Pictures as a method takes them: an embedding each, and their regions on demand.

use std::sync::Arc;

use clip_embed::Regions;
use explain_base::{Result, Unusable};
use explain_numeric::{Spread, accept_row, keep_rows, permute_rows, select};
use image_sets::{Edges, WHOLE};
use ndarray::{ArcArray2, ArrayView2, Axis};

use crate::anonymity::FEWEST_AVERAGED;

/// The most directions in which the spread within classes is measured.
const MAX_SPREAD_DIRECTIONS: usize = 64;

/// Measures how the pictures of a class differ from each other. It keeps at most one direction for
/// every few pictures, so that no direction stands for a single picture.
pub(crate) fn spread(rows: ArrayView2<f32>, labels: &[usize]) -> Spread {
    let directions = (labels.len() / FEWEST_AVERAGED).min(MAX_SPREAD_DIRECTIONS);
    Spread::of(rows, labels, directions)
}

/// Fetches a picture's regions when they are needed, since those of all pictures may not fit in
/// memory.
#[derive(Clone)]
pub struct RegionSource(Arc<dyn Fn(usize) -> Result<Regions> + Send + Sync>);

impl RegionSource {
    /// Wraps a function that returns the regions of the picture in a row.
    pub fn new(get: impl Fn(usize) -> Result<Regions> + Send + Sync + 'static) -> Self {
        Self(Arc::new(get))
    }

    /// Returns the regions of the picture in this row.
    pub fn get(&self, row: usize) -> Result<Regions> {
        self.0(row)
    }
}

/// What the encoder made of some pictures. A clone shares the data.
#[derive(Clone)]
pub struct Signals {
    /// A unit row for each picture.
    pub embeddings: ArcArray2<f32>,
    /// Each picture's regions, if the encoder gave them.
    pub regions: Option<RegionSource>,
    /// Present if the embeddings and regions are of a box in each picture, and not of all of it.
    pub crops: Option<Arc<Crops>>,
}

/// Where cropped signals came from.
#[derive(Clone)]
pub struct Crops {
    /// The box that each picture was cropped to.
    pub boxes: Vec<Edges>,
    /// The signals of the pictures before they were cropped.
    pub whole: Signals,
}

impl Signals {
    /// Makes the signals of whole pictures, from unit rows.
    pub fn new(embeddings: impl Into<ArcArray2<f32>>, regions: Option<RegionSource>) -> Self {
        Self { embeddings: embeddings.into(), regions, crops: None }
    }

    /// Makes signals from a caller's rows, which must be finite and have this many `dimensions`.
    /// Rows are scaled to unit length, and those that have it already keep their exact values.
    pub fn checked(rows: ArrayView2<f32>, dimensions: usize) -> Result<Self> {
        if rows.ncols() != dimensions {
            let error =
                ip_omp::Error::DimensionMismatch { atoms: dimensions, signals: rows.ncols() };
            return Err(error.into());
        }

        let mut embeddings = rows.as_standard_layout().into_owned();
        for (index, row) in embeddings.outer_iter_mut().enumerate() {
            accept_row(row).ok_or(ip_omp::Error::NonFiniteSignal(index))?;
        }
        Ok(Self::new(embeddings, None))
    }

    /// The signals of the pictures before any crop.
    pub fn whole(&self) -> &Self {
        self.crops.as_ref().map_or(self, |crops| &crops.whole)
    }

    /// The box that a picture is judged by.
    pub fn edges(&self, row: usize) -> Edges {
        self.crops.as_ref().map_or(WHOLE, |crops| crops.boxes[row])
    }

    /// The pictures' regions, or an error that says how to get them.
    pub fn regions(&self) -> Result<&RegionSource> {
        self.regions.as_ref().ok_or(Unusable::NeedsRegions.into())
    }

    /// These rows, followed by those of `other`. Neither may be cropped.
    pub fn joined(&self, other: &Self) -> Self {
        let our_count = self.embeddings.nrows();
        let regions = self.regions.clone().zip(other.regions.clone()).map(|(ours, theirs)| {
            RegionSource::new(move |row| match row.checked_sub(our_count) {
                Some(their_row) => theirs.get(their_row),
                None => ours.get(row),
            })
        });

        let embeddings = ndarray::concatenate![Axis(0), self.embeddings, other.embeddings];
        Self::new(embeddings, regions)
    }

    /// Keeps only these rows, in this order. No row may be named twice.
    pub fn keep(self, kept: &[usize]) -> Self {
        let embeddings = match self.embeddings.try_into_owned_nocopy() {
            // Rows that no clone shares are moved in place, since a copy could take gigabytes.
            Ok(unshared) if kept.is_sorted() => keep_rows(unshared, kept),
            Ok(unshared) if kept.len() == unshared.nrows() => permute_rows(unshared, kept),
            Ok(unshared) => unshared.select(Axis(0), kept),
            Err(shared) => shared.select(Axis(0), kept),
        };

        let crops = self.crops.map(|all| {
            let whole = all.whole.clone().keep(kept);
            Arc::new(Crops { boxes: select(&all.boxes, kept), whole })
        });

        let kept = kept.to_vec();
        let regions = self.regions.map(|all| RegionSource::new(move |row| all.get(kept[row])));
        Self { embeddings: embeddings.into(), regions, crops }
    }
}
