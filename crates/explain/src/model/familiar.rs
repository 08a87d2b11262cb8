//! Tells a picture that is unlike all the training images.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::explanation::Explanation;
use super::format::ModelFile;
use crate::numeric::rows::{centred, map_products, mean};
use crate::numeric::sampling::{rng, stratified};

const KEPT_IMAGES: usize = 2000;
const KEPT_PER_CLASS: usize = 4;
/// About one ordinary picture in this many is flagged.
const FALSE_ALARM_ONE_IN: usize = 100;
/// From here on, two embeddings are of one picture.
const SAME_PICTURE: f32 = 0.9999;
/// An encoder's unit embeddings of any pictures have a mean at least this long, in a space at least
/// this wide. Other rows are not judged.
const CONE_MEAN: f32 = 0.5;
const CONE_DIMENSIONS: usize = 256;
/// Its pictures all have a larger cosine to that mean, and another encoder's a smaller one.
const CONE_EDGE: f32 = 0.2;

/// The rows that cannot be pictures from the encoder whose pictures have this `mean`.
pub(crate) fn outside_cone(mean: ArrayView1<f32>, rows: ArrayView2<f32>) -> usize {
    let length = mean.dot(&mean).sqrt();
    if length < CONE_MEAN || mean.len() < CONE_DIMENSIONS {
        return 0;
    }
    let is_outside =
        |row: &ArrayView1<f32>| row.dot(&mean) < CONE_EDGE * length * row.dot(row).sqrt();
    rows.outer_iter().filter(is_outside).count()
}

/// How unlike the training pictures a picture is, as far as a model can tell.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Novelty {
    pub unfamiliar: Option<bool>,
    share: Option<f32>,
    because: Option<String>,
}

impl Novelty {
    pub(crate) fn of(why: &Explanation) -> Self {
        Self {
            unfamiliar: why.unfamiliar,
            share: why.novelty,
            because: why.unfamiliar_because.clone(),
        }
    }

    pub(crate) fn add_to(&self, why: Explanation) -> Explanation {
        Explanation {
            unfamiliar: self.unfamiliar,
            novelty: self.share,
            unfamiliar_because: self.because.clone(),
            ..why
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Familiar {
    /// Unit embeddings of a seeded, stratified draw of the training images.
    images: Array2<f32>,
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

impl Familiar {
    /// Holds each kept image out in turn, with its copies, and sees how near the others come.
    pub(crate) fn fit(embeddings: ArrayView2<f32>, labels: &[usize], seed: u64) -> Self {
        let count = labels.iter().max().map_or(0, |last| last + 1);
        let rows =
            stratified(labels, KEPT_IMAGES.max(KEPT_PER_CLASS * count), &mut rng(seed, "familiar"));
        let (images, centre) = (embeddings.select(Axis(0), &rows), mean(embeddings));
        let mut nearest = map_products(images.view(), images.view(), |_, cosines| {
            largest(cosines.iter().copied().filter(|&cosine| cosine < SAME_PICTURE))
        });
        let (mut sums, origin) =
            (Array2::<f32>::zeros((count, centre.len())), Array1::zeros(centre.len()));
        embeddings
            .outer_iter()
            .zip(labels)
            .for_each(|(row, &label)| sums.row_mut(label).scaled_add(1.0, &(&row - &centre)));
        let (classes, signals) =
            (centred(sums.view(), origin.view()), centred(images.view(), centre.view()));
        let mut scores = map_products(signals.view(), classes.view(), |kept, cosines| {
            let label = labels[rows[kept]];
            let others = &sums.row(label) - &images.row(kept) + &centre;
            cosines[label] = centred(others.insert_axis(Axis(0)).view(), origin.view())
                .row(0)
                .dot(&signals.row(kept));
            score(largest(cosines.iter().copied()), nearest[kept])
        });
        [&mut nearest, &mut scores].into_iter().for_each(|values| values.sort_by(f32::total_cmp));
        let threshold = nearest.get(nearest.len() / FALSE_ALARM_ONE_IN).map_or(-1.0, |low| *low);
        Self { threshold, images, scale: Some(Scale { centre, classes, scores: scores.into() }) }
    }

    pub(super) fn load(file: &ModelFile) -> Result<Option<Self>, String> {
        let (Some((count, threshold)), width) = (file.header.familiar, file.header.dimensions)
        else {
            return Ok(None);
        };
        let scale = file.header.novelty.map(|scores| {
            Ok::<_, String>(Scale {
                centre: file.tensor("novelty.centre", width)?,
                classes: file.tensor("novelty.classes", (file.header.classes.len(), width))?,
                scores: file.tensor("novelty.scores", scores)?,
            })
        });
        Ok(Some(Self {
            images: file.tensor("familiar_images", (count, width))?,
            threshold,
            scale: scale.transpose()?,
        }))
    }

    pub(super) fn store(&self, file: &mut ModelFile) {
        file.header.familiar = Some((self.images.nrows(), self.threshold));
        file.put("familiar_images", self.images.view());
        if let Some(Scale { centre, classes, scores }) = &self.scale {
            file.header.novelty = Some(scores.len());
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
        outside_cone(mean(self.images.view()).view(), embeddings)
    }

    fn nearest(&self, embeddings: ArrayView2<f32>) -> Vec<f32> {
        map_products(embeddings, self.images.view(), |_, cosines| largest(cosines.iter().copied()))
    }

    pub(super) fn keeps(&self, embeddings: ArrayView2<f32>) -> Vec<bool> {
        self.nearest(embeddings).into_iter().map(|cosine| cosine >= SAME_PICTURE).collect()
    }

    pub(super) fn novelty(&self, embeddings: ArrayView2<f32>) -> Vec<Novelty> {
        let nearest = self.nearest(embeddings);
        let Some(Scale { centre, classes, scores }) = &self.scale else {
            return nearest
                .iter()
                .map(|&cosine| Novelty {
                    unfamiliar: Some(cosine < self.threshold),
                    ..Novelty::default()
                })
                .collect();
        };
        map_products(centred(embeddings, centre.view()).view(), classes.view(), |row, cosines| {
            let own = score(largest(cosines.iter().copied()), nearest[row]);
            let below = scores.iter().take_while(|&&score| score < own).count();
            let unfamiliar = Some(FALSE_ALARM_ONE_IN * (scores.len() - below) < scores.len());
            Novelty { unfamiliar, share: Some(below as f32 / scores.len() as f32), because: None }
        })
    }
}
