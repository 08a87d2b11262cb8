//! Finds the typical pictures of a collection, which are the best ones to label first.

use std::cmp::Reverse;

use explain_numeric::{best_of, centred, k_means, map_products, rng, top};
use ndarray::{ArrayView1, ArrayView2, Axis};

/// At most this many pictures are clustered, which keeps the first question quick.
const MAX_CLUSTERED: usize = 4000;

/// Some rows, divided by k-means.
#[derive(Debug, Clone, Default)]
pub struct Clusters {
    /// The largest cluster comes first. Each lists its rows from its centre outward.
    members: Vec<Vec<usize>>,
}

impl Clusters {
    /// Divides the `candidates` among `rows` into at most `count` clusters. The candidates must be
    /// in random order, and `centre` is the mean of all the rows.
    pub fn find(
        rows: ArrayView2<f32>,
        candidates: &[usize],
        centre: ArrayView1<f32>,
        count: usize,
        seed: u64,
    ) -> Self {
        let sample = &candidates[..candidates.len().min(MAX_CLUSTERED)];
        let rows = centred(rows.select(Axis(0), sample).view(), centre);
        let centres = k_means(rows.view(), count, &mut rng(seed, "typical pictures"));
        if centres.is_empty() {
            return Self::default();
        }

        let nearest = map_products(rows.view(), centres.view(), |_, cosines| {
            let cluster = top(cosines, 1)[0];
            (cluster, cosines[cluster])
        });
        let mut scored = vec![Vec::new(); centres.nrows()];
        for (&row, (cluster, cosine)) in sample.iter().zip(nearest) {
            scored[cluster].push((cosine, row));
        }

        let mut members = Vec::from_iter(scored.into_iter().map(|it| best_of(it, usize::MAX)));
        members.sort_by_key(|rows| Reverse(rows.len()));
        Self { members }
    }

    /// Returns the most central open row of each cluster that has no labelled row yet.
    pub fn representatives(
        &self,
        is_labelled: impl Fn(usize) -> bool,
        is_open: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let unlabelled = self.members.iter().filter(|it| !it.iter().any(|&row| is_labelled(row)));
        unlabelled.filter_map(|rows| rows.iter().copied().find(|&row| is_open(row))).collect()
    }
}
