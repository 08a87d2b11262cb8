//! A novelty score from the classes' means and their shared covariance. Unlike a search for nearest
//! neighbours, it needs no training picture's own embedding in the model.

use explain_numeric::{centred, map_products, mean_row, row_products};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};

use crate::anonymity::rows_to_average;
use crate::format::{ANY, Fault, ModelFile};
use crate::signals::spread;

/// The tuned numbers of the score.
struct NoveltyScoreParams {
    /// The variance that is added in every direction, as a share of the total variance.
    shrinkage: f32,
    /// The power to which the cosine distance is raised, which sets its weight in the score.
    cosine_power: f32,
    /// A smaller squared distance from the centre is raised to this, to avoid dividing by zero.
    min_squared_distance: f32,
}

const PARAMS: NoveltyScoreParams =
    NoveltyScoreParams { shrinkage: 0.003, cosine_power: 0.25, min_squared_distance: 1e-6 };

/// Where the classes lie, and how their pictures spread round them.
#[derive(Debug, Clone)]
pub(super) struct ClassStatistics {
    /// The mean of all the training embeddings.
    pub centre: Array1<f32>,
    /// The mean of each class's centred unit embeddings.
    means: Array2<f32>,
    /// A matrix `T` for which `|x|² − |T x|²` is proportional to the squared Mahalanobis length.
    discounts: Array2<f32>,
}

impl ClassStatistics {
    pub(super) fn fit(embeddings: ArrayView2<f32>, labels: &[usize]) -> Self {
        let centre = mean_row(embeddings);
        let images = centred(embeddings, centre.view());
        let spread = spread(images.view(), labels);
        let discounts = spread.scaled(|share| share / (share + PARAMS.shrinkage));

        // The mean of a tiny class would give its pictures away.
        let mut means = spread.means;
        for (class, members) in labels.iter().copied().zip(0..).into_group_map() {
            let averaged = rows_to_average(images.view(), &members);
            if averaged != members {
                means.row_mut(class).assign(&mean_row(images.select(Axis(0), &averaged).view()));
            }
        }
        Self { centre, means, discounts }
    }

    /// Returns how novel each embedding is.
    ///
    /// The score is the Mahalanobis distance to the nearest class, taken partly relative to the
    /// distance from the centre (after Ren et al., 2021). That detects a new class of the same
    /// subject. It is multiplied by a plain cosine distance, which detects another subject.
    pub(super) fn scores(&self, embeddings: ArrayView2<f32>) -> Vec<f32> {
        let classes = self.means.nrows();

        // A plain product with a shrunk mean is a Mahalanobis product with the mean.
        let discounted_means = self.means.dot(&self.discounts.t());
        let shrunk_means = &self.means - discounted_means.dot(&self.discounts);
        let plain_squares = row_products(&self.means, &self.means);
        let mahalanobis_squares = row_products(&shrunk_means, &self.means);

        // One pass gives each embedding's products with all three matrices.
        let stacked = concatenate![Axis(0), self.means, shrunk_means, self.discounts];
        let queries = centred(embeddings, self.centre.view());

        map_products(queries.view(), stacked.view(), |_, products| {
            let (with_means, rest) = products.split_at(classes);
            let (with_shrunk_means, discounted) = rest.split_at(classes);

            // Both of these distances are squared.
            let to_centre = 1.0 - discounted.iter().map(|part| part * part).sum::<f32>();
            let to_nearest_class = (0..classes)
                .map(|class| {
                    to_centre - 2.0 * with_shrunk_means[class] + mahalanobis_squares[class]
                })
                .fold(f32::MAX, f32::min);
            let relative_distance =
                to_nearest_class.max(0.0) / to_centre.max(PARAMS.min_squared_distance).sqrt();

            let best_cosine = (0..classes)
                .map(|class| with_means[class] / plain_squares[class].sqrt())
                .fold(-1.0, f32::max);
            let cosine_distance = (1.0 - best_cosine).max(0.0);

            relative_distance * cosine_distance.powf(PARAMS.cosine_power)
        })
    }

    pub(super) fn load(file: &ModelFile) -> Result<Self, Fault> {
        let (_, dimensions) = file.shape()?;

        Ok(Self {
            centre: file.tensor("novelty.centre", dimensions)?,
            means: file.tensor("novelty.means", (ANY, dimensions))?,
            discounts: file.tensor("novelty.discounts", (ANY, dimensions))?,
        })
    }

    pub(super) fn store(&self, file: &mut ModelFile) {
        file.put("novelty.centre", self.centre.view());
        file.put("novelty.means", self.means.view());
        file.put("novelty.discounts", self.discounts.view());
    }
}
