//! The novelty score of models in formats 1 and 2, which hold training embeddings.

use ndarray::{Array1, Array2, ArrayView2};

use crate::format::{ANY, Fault, ModelFile};
use explain_numeric::{centred, map_products, top};

#[derive(Debug, Clone)]
pub(super) struct NearestPicture {
    pub references: Array2<f32>,
    /// The mean embedding, and each class's centred unit mean.
    classes: Option<(Array1<f32>, Array2<f32>)>,
}

/// For each query, its nearest row and their cosine.
fn nearest(queries: ArrayView2<f32>, rows: &Array2<f32>) -> Vec<(usize, f32)> {
    map_products(queries, rows.view(), |_, cosines| {
        top(cosines, 1).pop().map_or((0, -1.0), |row| (row, cosines[row]))
    })
}

impl NearestPicture {
    pub(super) fn load(file: &ModelFile) -> Result<Self, Fault> {
        let width = file.shape()?.1;
        let classes = || {
            Ok((
                file.tensor("novelty.centre", width)?,
                file.tensor("novelty.classes", (ANY, width))?,
            ))
        };
        let classes = file.tensors.contains_key("novelty.classes").then(classes).transpose()?;
        Ok(Self { references: file.tensor("familiar_images", (ANY, width))?, classes })
    }

    fn nearest_classes(&self, embeddings: ArrayView2<f32>) -> Option<Vec<(usize, f32)>> {
        let (centre, means) = self.classes.as_ref()?;
        Some(nearest(centred(embeddings, centre.view()).view(), means))
    }

    /// With no classes, it is the cosine to the nearest picture, negated.
    pub(super) fn scores(&self, embeddings: ArrayView2<f32>) -> Vec<f32> {
        let (classes, pictures) =
            (self.nearest_classes(embeddings), nearest(embeddings, &self.references));
        let score = |(row, (_, cosine)): (usize, (usize, f32))| match &classes {
            Some(classes) => (1.0 - classes[row].1) * (1.0 - cosine).max(0.0).powf(0.25),
            None => -cosine,
        };
        pictures.into_iter().enumerate().map(score).collect()
    }

    /// The references' own were not stored.
    pub(super) fn likely_labels(&self) -> Vec<usize> {
        let classes = self.nearest_classes(self.references.view());
        classes.map_or(vec![0; self.references.nrows()], |all| {
            all.into_iter().map(|(class, _)| class).collect()
        })
    }
}
