//! A novelty score from the classes' means and their shared covariance, which hold no single picture.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};

use crate::format::{ANY, Fault, ModelFile};
use crate::signals::spread;
use explain_numeric::{centred, map_products, mean_row, row_products};

/// The variance that every direction is granted, as a share of the total.
const SHRINKAGE: f32 = 0.003;

#[derive(Debug, Clone)]
pub(super) struct ClassStatistics {
    pub centre: Array1<f32>,
    /// Of each class's centred unit embeddings.
    means: Array2<f32>,
    /// `T`, such that `|x|² − |T x|²` is the squared Mahalanobis length, to a factor.
    discounts: Array2<f32>,
}

impl ClassStatistics {
    pub(super) fn fit(embeddings: ArrayView2<f32>, labels: &[usize]) -> Self {
        let centre = mean_row(embeddings);
        let spread = spread(centred(embeddings, centre.view()).view(), labels);
        Self {
            centre,
            discounts: spread.scaled(|share| share / (share + SHRINKAGE)),
            means: spread.means,
        }
    }

    /// The distance to the nearest class, partly relative to that from the centre (after Ren et al., 2021),
    /// which tells a new class of the same subject. The plain cosine joins it to tell another subject.
    pub(super) fn scores(&self, embeddings: ArrayView2<f32>) -> Vec<f32> {
        let (count, discounted) = (self.means.nrows(), self.means.dot(&self.discounts.t()));
        let (squares, shrunk) =
            (row_products(&self.means, &self.means), &self.means - discounted.dot(&self.discounts));
        let lengths = row_products(&shrunk, &self.means);
        let all = concatenate![Axis(0), self.means, shrunk, self.discounts];
        map_products(centred(embeddings, self.centre.view()).view(), all.view(), |_, products| {
            let from_centre =
                1.0 - products[2 * count..].iter().map(|part| part * part).sum::<f32>();
            let distance =
                |class: usize| from_centre - 2.0 * products[count + class] + lengths[class];
            let cosine = |class: usize| products[class] / squares[class].sqrt();
            let nearest = (0..count).map(distance).fold(f32::MAX, f32::min);
            let angle = 1.0 - (0..count).map(cosine).fold(-1.0, f32::max);
            nearest.max(0.0) / from_centre.max(1e-6).sqrt() * angle.max(0.0).powf(0.25)
        })
    }

    pub(super) fn load(file: &ModelFile) -> Result<Self, Fault> {
        let width = file.shape()?.1;
        Ok(Self {
            centre: file.tensor("novelty.centre", width)?,
            means: file.tensor("novelty.means", (ANY, width))?,
            discounts: file.tensor("novelty.discounts", (ANY, width))?,
        })
    }

    pub(super) fn store(&self, file: &mut ModelFile) {
        file.put("novelty.centre", self.centre.view());
        file.put("novelty.means", self.means.view());
        file.put("novelty.discounts", self.discounts.view());
    }
}
