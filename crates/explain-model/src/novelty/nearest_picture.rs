//! The novelty score of models that were stored in format 1 or 2, which hold training embeddings.
//! It is kept so that those models predict as they did.

use explain_numeric::{centred, map_products, top};
use ndarray::{Array1, Array2, ArrayView2};

use crate::format::{ANY, Fault, ModelFile};

/// The power on the distance to the nearest picture. Stored thresholds depend on it.
const PICTURE_DISTANCE_POWER: f32 = 0.25;

/// Scores a picture by how far it is from the nearest training picture and the nearest class.
#[derive(Debug, Clone)]
pub(super) struct NearestPicture {
    /// The unit embeddings of some training pictures.
    pub references: Array2<f32>,
    /// The oldest models do not have these.
    classes: Option<ClassMeans>,
}

#[derive(Debug, Clone)]
struct ClassMeans {
    /// The mean of all the training embeddings.
    centre: Array1<f32>,
    /// Each class's centred mean, as a unit row.
    means: Array2<f32>,
}

/// The row that is most similar to a query.
struct Nearest {
    row: usize,
    cosine: f32,
}

fn nearest(queries: ArrayView2<f32>, rows: &Array2<f32>) -> Vec<Nearest> {
    map_products(queries, rows.view(), |_, cosines| match top(cosines, 1).pop() {
        Some(row) => Nearest { row, cosine: cosines[row] },
        None => Nearest { row: 0, cosine: -1.0 },
    })
}

impl NearestPicture {
    pub(super) fn load(file: &ModelFile) -> Result<Self, Fault> {
        let (_, dimensions) = file.shape()?;

        let mut classes = None;
        if file.tensors.contains_key("novelty.classes") {
            classes = Some(ClassMeans {
                centre: file.tensor("novelty.centre", dimensions)?,
                means: file.tensor("novelty.classes", (ANY, dimensions))?,
            });
        }

        Ok(Self { references: file.tensor("familiar_images", (ANY, dimensions))?, classes })
    }

    /// Returns how novel each embedding is. Without class means, the score is the negated cosine to
    /// the nearest picture.
    pub(super) fn scores(&self, embeddings: ArrayView2<f32>) -> Vec<f32> {
        let pictures = nearest(embeddings, &self.references);
        let Some(classes) = self.nearest_classes(embeddings) else {
            return pictures.iter().map(|picture| -picture.cosine).collect();
        };

        let scores = classes.iter().zip(&pictures).map(|(class, picture)| {
            let to_class = 1.0 - class.cosine;
            let to_picture = (1.0 - picture.cosine).max(0.0);
            to_class * to_picture.powf(PICTURE_DISTANCE_POWER)
        });
        scores.collect()
    }

    /// Guesses the class of each reference from the nearest mean, since its label was not stored.
    pub(super) fn likely_labels(&self) -> Vec<usize> {
        match self.nearest_classes(self.references.view()) {
            Some(classes) => classes.iter().map(|class| class.row).collect(),
            None => vec![0; self.references.nrows()],
        }
    }

    fn nearest_classes(&self, embeddings: ArrayView2<f32>) -> Option<Vec<Nearest>> {
        let classes = self.classes.as_ref()?;
        Some(nearest(centred(embeddings, classes.centre.view()).view(), &classes.means))
    }
}
