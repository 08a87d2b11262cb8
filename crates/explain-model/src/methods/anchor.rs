//! Moves each concept toward the training images that show it. No label is used.

use ndarray::{Array2, ArrayView2, Axis};

use crate::FEWEST_AVERAGED;
use explain_numeric::{map_products, mean_row, rng, row_products, top, unit};

/// Anchoring compares all pairs of images, so it draws this many from a larger set.
const ANCHOR_IMAGES: usize = 20_000;
/// Images that smooth each image, and images that anchor each concept, when there are plenty.
const NEIGHBOURS: usize = 10;
const MATCHES: usize = 20;
/// Below this many training images both counts shrink in proportion.
const PLENTY: usize = 250;

/// What a concept has come to mean.
#[derive(Debug, Clone, PartialEq)]
pub struct Anchor {
    /// The angle between the concept's centred text and its anchored atom.
    pub degrees: f32,
    /// The rows of the images that it moved toward, best match first.
    pub images: Vec<usize>,
}

/// For each query, the rows of its `count` most similar images, leaving out itself if it is one.
fn nearest(
    queries: ArrayView2<f32>,
    images: ArrayView2<f32>,
    count: usize,
    skips_itself: bool,
) -> Vec<Vec<usize>> {
    map_products(queries, images, |query, products| {
        if skips_itself {
            products[query] = f32::NEG_INFINITY;
        }
        top(products, count)
    })
}

/// The sorted rows, of this many training images, that anchoring looks at.
pub(super) fn drawn_rows(images: usize, seed: u64) -> Vec<usize> {
    let mut rows =
        rand::seq::index::sample(&mut rng(seed, "anchors"), images, images.min(ANCHOR_IMAGES))
            .into_vec();
    rows.sort_unstable();
    rows
}

pub(super) fn means(images: ArrayView2<f32>, groups: &[Vec<usize>]) -> Array2<f32> {
    let mut means = Array2::zeros((groups.len(), images.ncols()));
    for (mut row, group) in means.outer_iter_mut().zip(groups) {
        row.assign(&mean_row(images.select(Axis(0), group).view()));
    }
    means
}

/// `unit(d + strength r³ unit(m))` for each centred atom `d`, where `m` is the mean of its best
/// matches among the centred `images`, and `r` is `<d, m>` as a share of the best atom's.
pub(super) fn anchor(
    texts: &Array2<f32>,
    images: ArrayView2<f32>,
    strength: f32,
) -> Option<(Array2<f32>, Vec<Anchor>)> {
    let shrunk = |count: usize| count * images.nrows().min(PLENTY) / PLENTY;
    if strength == 0.0 || shrunk(MATCHES) < FEWEST_AVERAGED {
        return None;
    }
    let smoothed =
        unit(unit(means(images, &nearest(images, images, shrunk(NEIGHBOURS), true))) + images);
    let matches = nearest(texts.view(), smoothed.view(), shrunk(MATCHES), false);
    Some(pull_toward(texts, &means(images, &matches), matches, |support| {
        strength * support.powi(3)
    }))
}

/// Moves each atom toward its row of `targets`, which is the mean of its `matches`. `pull` says how far,
/// from their product as a share of the largest.
pub(super) fn pull_toward(
    texts: &Array2<f32>,
    targets: &Array2<f32>,
    matches: Vec<Vec<usize>>,
    pull: impl Fn(f32) -> f32,
) -> (Array2<f32>, Vec<Anchor>) {
    let support = row_products(texts, targets).mapv(|product| product.max(0.0));
    let best = support.iter().fold(f32::MIN_POSITIVE, |best, &value| best.max(value));
    let pull = support.mapv(|value| pull(value / best)).insert_axis(Axis(1));
    let atoms = unit(unit(targets.clone()) * pull + texts);
    let degrees =
        row_products(&atoms, texts).mapv(|cosine| cosine.clamp(-1.0, 1.0).acos().to_degrees());
    let anchors =
        degrees.into_iter().zip(matches).map(|(degrees, images)| Anchor { degrees, images });
    (atoms, anchors.collect())
}
