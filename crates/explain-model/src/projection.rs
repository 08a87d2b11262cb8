//! Takes the marks that a user has ignored out of embeddings and regions.

use clip_embed::Regions;
use ndarray::{Array1, Array2, Axis};

use super::format::{ANY, Fault, ModelFile};
use super::{Crops, RegionSource, Signals};
use explain_numeric::{centred, project_out, unit};

/// A region shows a mark if their centred cosine is above this.
pub const MARK_COSINE: f32 = 0.5;

#[derive(Debug, Clone)]
pub struct Projection {
    /// Orthonormal rows, along which the marks move an embedding.
    pub directions: Array2<f32>,
    /// The mean region of the training pictures.
    pub centre: Array1<f32>,
    /// A centred unit region per mark.
    pub marks: Array2<f32>,
}

impl Projection {
    pub(super) fn load(file: &ModelFile) -> Result<Option<Self>, Fault> {
        let width = file.shape()?.1;
        let load = || {
            Ok(Self {
                directions: file.tensor("projection.directions", (ANY, width))?,
                centre: file.tensor("projection.centre", width)?,
                marks: file.tensor("projection.marks", (ANY, width))?,
            })
        };
        file.tensors.contains_key("projection.centre").then(load).transpose()
    }

    pub(super) fn store(&self, file: &mut ModelFile) {
        file.put("projection.directions", self.directions.view());
        file.put("projection.centre", self.centre.view());
        file.put("projection.marks", self.marks.view());
    }

    pub fn apply(
        &self,
        Signals { embeddings, regions, crops, questions }: &Signals,
    ) -> Signals {
        let projection = self.clone();
        Signals {
            questions: questions.clone(),
            embeddings: unit(project_out(
                embeddings.as_standard_layout().into_owned(),
                self.directions.view(),
            ))
            .into(),
            regions: regions.clone().map(|all| {
                RegionSource::new(move |row| Ok(projection.without_marks(all.get(row)?)))
            }),
            crops: crops.as_ref().map(|crops| {
                Crops { boxes: crops.boxes.clone(), whole: self.apply(&crops.whole) }.into()
            }),
        }
    }

    /// The patches of a mark join the largest other region, with no detail, so that no map shows them.
    fn without_marks(&self, regions: Regions) -> Regions {
        let (rows, sizes) = (regions.embeddings(), regions.sizes());
        if rows.ncols() != self.centre.len() {
            return regions;
        }
        let cosines = centred(rows.view(), self.centre.view()).dot(&self.marks.t());
        let is_clean =
            |&region: &usize| cosines.row(region).iter().all(|&cosine| cosine <= MARK_COSINE);
        let mut kept = Vec::from_iter((0..sizes.len()).filter(is_clean));
        if kept.is_empty() {
            kept.extend(0..sizes.len());
        }
        let largest = (0..kept.len()).max_by_key(|&index| sizes[kept[index]]).unwrap_or(0);
        let patch = |(region, detail)| {
            kept.binary_search(&region).map_or((largest as u8, 0.0), |index| (index as u8, detail))
        };
        let (owners, detail): (Vec<u8>, Vec<f32>) = regions.patches().map(patch).unzip();
        let rows = project_out(rows.select(Axis(0), &kept) - &self.centre, self.directions.view())
            + &self.centre;
        let traces = regions.traces().map(|all| all.select(Axis(0), &kept)).unwrap_or_default();
        let clean = Regions::new(&rows, &owners, &detail);
        clean.and_then(|clean| clean.with_traces(&Vec::from_iter(traces))).unwrap_or(regions)
    }
}
