//! What a model is made not to see: the marks that its user has ignored.

use clip_embed::Regions;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::format::ModelFile;
use super::signals::RegionSource;
use crate::Error;
use crate::numeric::rows::{centred, unit};

/// A region shows a mark if their centred cosine is above this.
pub(crate) const MARK_COSINE: f32 = 0.5;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Blind {
    /// Orthonormal rows, along which the marks move an embedding.
    pub directions: Array2<f32>,
    /// The mean region of the training pictures.
    pub centre: Array1<f32>,
    /// A centred unit region per mark.
    pub marks: Array2<f32>,
}

impl Blind {
    pub(super) fn load(file: &ModelFile) -> Result<Option<Self>, String> {
        let (Some((directions, marks)), width) = (file.header.blind, file.header.dimensions) else {
            return Ok(None);
        };
        Ok(Some(Self {
            directions: file.tensor("blind.directions", (directions, width))?,
            centre: file.tensor("blind.centre", width)?,
            marks: file.tensor("blind.marks", (marks, width))?,
        }))
    }

    pub(super) fn store(&self, file: &mut ModelFile) {
        file.header.blind = Some((self.directions.nrows(), self.marks.nrows()));
        file.put("blind.directions", self.directions.view());
        file.put("blind.centre", self.centre.view());
        file.put("blind.marks", self.marks.view());
    }

    /// Row by row, so that a result does not depend on its batch.
    fn project(&self, mut rows: Array2<f32>) -> Array2<f32> {
        for mut row in rows.outer_iter_mut() {
            self.directions
                .outer_iter()
                .for_each(|direction| row.scaled_add(-row.dot(&direction), &direction));
        }
        rows
    }

    /// Unit embeddings, with the directions taken out.
    pub(crate) fn clear(&self, embeddings: ArrayView2<f32>) -> Array2<f32> {
        unit(self.project(embeddings.as_standard_layout().into_owned()))
    }

    /// The patches of a mark join the largest other region, with no detail, so that no map shows them.
    pub(crate) fn clear_regions(&self, regions: Regions) -> Regions {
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
        let largest = (0..kept.len()).max_by_key(|&place| sizes[kept[place]]).unwrap_or(0);
        let patch = |(region, detail)| {
            kept.binary_search(&region).map_or((largest as u8, 0.0), |place| (place as u8, detail))
        };
        let (owners, detail): (Vec<u8>, Vec<f32>) = regions.patches().map(patch).unzip();
        let rows = self.project(rows.select(Axis(0), &kept) - &self.centre) + &self.centre;
        Regions::new(&rows, &owners, &detail).unwrap_or(regions)
    }
}

/// Another source's regions, cleared.
pub(crate) struct ClearedRegions<S>(pub Blind, pub S);

impl<'a, S: std::ops::Deref<Target = dyn RegionSource + 'a> + Send + Sync> RegionSource
    for ClearedRegions<S>
{
    fn regions(&self, row: usize) -> Result<Regions, Error> {
        Ok(self.0.clear_regions(self.1.regions(row)?))
    }
}
