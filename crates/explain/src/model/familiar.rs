//! Tells a picture that is unlike all the training images.

use ndarray::{Array2, ArrayView2, Axis};

use crate::inputs::Examples;
use crate::rows::map_products;
use crate::sampling::{rng, stratified};

const KEPT_IMAGES: usize = 2000;
const KEPT_PER_CLASS: usize = 4;
/// About one ordinary picture in this many is flagged.
const FALSE_ALARM_ONE_IN: usize = 100;
/// From here on, two embeddings are of one picture.
const SAME_PICTURE: f32 = 0.9999;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Familiar {
    /// Unit embeddings of a seeded, stratified draw of the training images.
    pub images: Array2<f32>,
    /// A picture whose cosine to each of them is lower is unfamiliar.
    pub threshold: f32,
}

impl Familiar {
    /// Holds each kept image out in turn, with its copies, and sees how near the others come.
    pub(crate) fn fit(train: &Examples, seed: u64) -> Self {
        let classes = train.labels.iter().max().map_or(0, |last| last + 1);
        let rows = stratified(
            &train.labels,
            KEPT_IMAGES.max(KEPT_PER_CLASS * classes),
            &mut rng(seed, "familiar"),
        );
        let images = train.embeddings.select(Axis(0), &rows);
        let mut nearest = map_products(images.view(), images.view(), |_, cosines| {
            cosines.iter().copied().filter(|&cosine| cosine < SAME_PICTURE).fold(-1.0, f32::max)
        });
        nearest.sort_by(f32::total_cmp);
        Self {
            threshold: nearest.get(nearest.len() / FALSE_ALARM_ONE_IN).map_or(-1.0, |low| *low),
            images,
        }
    }

    pub(crate) fn strangers(&self, embeddings: ArrayView2<f32>) -> Vec<bool> {
        map_products(embeddings, self.images.view(), |_, cosines| {
            cosines.iter().all(|&cosine| cosine < self.threshold)
        })
    }
}
