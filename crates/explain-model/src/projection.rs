//! Removes the marks that a user has chosen to ignore from embeddings and regions.

use std::sync::Arc;

use clip_embed::Regions;
use explain_numeric::{centred, project_out, unit};
use ndarray::{Array1, Array2};

use crate::format::{ANY, Fault, ModelFile};
use crate::signals::{Crops, RegionSource, Signals};

/// A region shows a mark if their cosine, after centring, is above this.
pub const MARK_COSINE: f32 = 0.5;

/// Hides some marks, such as watermarks, from a model.
#[derive(Debug, Clone)]
pub struct Projection {
    /// The directions in which the marks move an embedding, as orthonormal rows.
    pub directions: Array2<f32>,
    /// The mean region of the training pictures, on which regions are centred.
    pub centre: Array1<f32>,
    /// What each mark looks like, as a centred unit region embedding.
    pub marks: Array2<f32>,
}

impl Projection {
    /// Returns the signals with the marks projected out of each embedding. Regions that show a mark
    /// are dropped when they are read.
    pub fn apply(&self, signals: &Signals) -> Signals {
        let embeddings = signals.embeddings.as_standard_layout().into_owned();
        let embeddings = unit(project_out(embeddings, self.directions.view()));

        let regions = signals.regions.clone().map(|source| {
            let projection = self.clone();
            RegionSource::new(move |row| Ok(projection.without_marks(source.get(row)?)))
        });
        let crops = signals.crops.as_ref().map(|crops| {
            Arc::new(Crops { boxes: crops.boxes.clone(), whole: self.apply(&crops.whole) })
        });

        Signals { embeddings: embeddings.into(), regions, crops }
    }

    /// Drops the regions that show a mark, and projects the marks out of the others.
    fn without_marks(&self, regions: Regions) -> Regions {
        let embeddings = regions.embeddings();
        if embeddings.ncols() != self.centre.len() {
            return regions;
        }

        let kept = self.unmarked_regions(&embeddings);
        let Some(unmarked) = regions.keeping(&kept) else { return regions };

        let offsets = unmarked.embeddings() - &self.centre;
        let projected = project_out(offsets, self.directions.view()) + &self.centre;
        unmarked.with_embeddings(&projected).unwrap_or(regions)
    }

    /// Lists the regions that show no mark. A picture needs a region, so if all show one, all stay.
    fn unmarked_regions(&self, embeddings: &Array2<f32>) -> Vec<usize> {
        let cosines = centred(embeddings.view(), self.centre.view()).dot(&self.marks.t());
        let is_unmarked =
            |&region: &usize| cosines.row(region).iter().all(|&cosine| cosine <= MARK_COSINE);

        let all = 0..embeddings.nrows();
        let unmarked: Vec<usize> = all.clone().filter(is_unmarked).collect();
        if unmarked.is_empty() { all.collect() } else { unmarked }
    }

    /// Reads the projection from a model's file, if the model has one.
    pub(crate) fn load(file: &ModelFile) -> Result<Option<Self>, Fault> {
        let (_, dimensions) = file.shape()?;
        if !file.tensors.contains_key("projection.centre") {
            return Ok(None);
        }

        Ok(Some(Self {
            directions: file.tensor("projection.directions", (ANY, dimensions))?,
            centre: file.tensor("projection.centre", dimensions)?,
            marks: file.tensor("projection.marks", (ANY, dimensions))?,
        }))
    }

    /// Writes the projection to a model's file.
    pub(crate) fn store(&self, file: &mut ModelFile) {
        file.put("projection.directions", self.directions.view());
        file.put("projection.centre", self.centre.view());
        file.put("projection.marks", self.marks.view());
    }
}
