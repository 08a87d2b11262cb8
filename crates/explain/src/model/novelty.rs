//! Tells a picture that is unlike all the training images.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::format::{ANY, Fault, ModelFile};
use super::grounding::outside_cone;
use crate::numeric::{centred, map_products, mean_row, rng, stratified};

const KEPT_IMAGES: usize = 2000;
const KEPT_PER_CLASS: usize = 4;
/// About one ordinary picture in this many is flagged.
const FALSE_ALARM_ONE_IN: usize = 100;
/// From here on, two embeddings are of one picture.
const SAME_PICTURE: f32 = 0.9999;

#[derive(Debug, Clone)]
pub(crate) struct NoveltyDetector {
    /// Unit embeddings of a seeded, stratified draw of the training images.
    references: Array2<f32>,
    /// In a model with no `scale`, a picture whose cosine to each of them is lower is unfamiliar.
    threshold: f32,
    scale: Option<Scale>,
}

/// What a picture's score is measured with, and against.
#[derive(Debug, Clone, PartialEq)]
struct Scale {
    centre: Array1<f32>,
    /// Each class's mean, centred and of unit norm.
    classes: Array2<f32>,
    /// The kept pictures' scores when each is held out, from the lowest up.
    scores: Array1<f32>,
}

/// From the best cosines to a class and to a picture. The first tells a new class of the same subject,
/// and the second another subject.
fn score(to_class: f32, to_picture: f32) -> f32 {
    (1.0 - to_class) * (1.0 - to_picture).max(0.0).powf(0.25)
}

fn largest(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().fold(-1.0, f32::max)
}

impl NoveltyDetector {
    /// Holds each kept image out in turn, with its copies, and sees how near the others come.
    pub(crate) fn fit(embeddings: ArrayView2<f32>, labels: &[usize], seed: u64) -> Self {
        let count = labels.iter().max().map_or(0, |last| last + 1);
        let rows =
            stratified(labels, KEPT_IMAGES.max(KEPT_PER_CLASS * count), &mut rng(seed, "familiar"));
        let (references, centre) = (embeddings.select(Axis(0), &rows), mean_row(embeddings));
        let mut nearest = map_products(references.view(), references.view(), |_, cosines| {
            largest(cosines.iter().copied().filter(|&cosine| cosine < SAME_PICTURE))
        });
        let (mut sums, origin) =
            (Array2::<f32>::zeros((count, centre.len())), Array1::zeros(centre.len()));
        for (row, &label) in embeddings.outer_iter().zip(labels) {
            sums.row_mut(label).scaled_add(1.0, &(&row - &centre));
        }
        let (classes, signals) =
            (centred(sums.view(), origin.view()), centred(references.view(), centre.view()));
        let mut scores = map_products(signals.view(), classes.view(), |kept, cosines| {
            let label = labels[rows[kept]];
            let others = &sums.row(label) - &references.row(kept) + &centre;
            cosines[label] = centred(others.insert_axis(Axis(0)).view(), origin.view())
                .row(0)
                .dot(&signals.row(kept));
            score(largest(cosines.iter().copied()), nearest[kept])
        });
        [&mut nearest, &mut scores].into_iter().for_each(|values| values.sort_by(f32::total_cmp));
        let threshold = nearest.get(nearest.len() / FALSE_ALARM_ONE_IN).map_or(-1.0, |low| *low);
        let scale = Some(Scale { centre, classes, scores: scores.into() });
        Self { threshold, references, scale }
    }

    pub(super) fn load(file: &ModelFile) -> Result<Option<Self>, Fault> {
        let (Some(threshold), width) = (file.get("novelty_threshold")?, file.shape()?.1) else {
            return Ok(None);
        };
        let scale = file.tensors.contains_key("novelty.scores").then(|| {
            Ok(Scale {
                centre: file.tensor("novelty.centre", width)?,
                classes: file.tensor("novelty.classes", (ANY, width))?,
                scores: file.tensor("novelty.scores", ANY)?,
            })
        });
        let references = file.tensor("novelty.references", (ANY, width))?;
        Ok(Some(Self { references, threshold, scale: scale.transpose()? }))
    }

    pub(super) fn store(&self, file: &mut ModelFile) {
        file.set("novelty_threshold", self.threshold);
        file.put("novelty.references", self.references.view());
        if let Some(Scale { centre, classes, scores }) = &self.scale {
            file.put("novelty.centre", centre.view());
            file.put("novelty.classes", classes.view());
            file.put("novelty.scores", scores.view());
        }
    }

    pub(crate) fn has_scale(&self) -> bool {
        self.scale.is_some()
    }

    /// How many of these unit rows lie outside the cone that an encoder's pictures all lie in.
    pub(crate) fn foreign_rows(&self, embeddings: ArrayView2<f32>) -> usize {
        outside_cone(mean_row(self.references.view()).view(), embeddings)
    }

    fn nearest(&self, embeddings: ArrayView2<f32>) -> Vec<f32> {
        map_products(embeddings, self.references.view(), |_, cosines| {
            largest(cosines.iter().copied())
        })
    }

    pub(crate) fn keeps(&self, embeddings: ArrayView2<f32>) -> Vec<bool> {
        self.nearest(embeddings).into_iter().map(|cosine| cosine >= SAME_PICTURE).collect()
    }

    /// For each row, whether it is unfamiliar, and the share of held-out training pictures that are less novel.
    pub(super) fn judge(&self, embeddings: ArrayView2<f32>) -> Vec<(bool, Option<f32>)> {
        let nearest = self.nearest(embeddings);
        let Some(Scale { centre, classes, scores }) = &self.scale else {
            return nearest.iter().map(|&cosine| (cosine < self.threshold, None)).collect();
        };
        map_products(centred(embeddings, centre.view()).view(), classes.view(), |row, cosines| {
            let novelty = score(largest(cosines.iter().copied()), nearest[row]);
            let below = scores.iter().take_while(|&&score| score < novelty).count();
            let is_rare = FALSE_ALARM_ONE_IN * (scores.len() - below) < scores.len();
            (is_rare, Some(below as f32 / scores.len() as f32))
        })
    }
}
