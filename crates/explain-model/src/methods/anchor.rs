//! Anchoring moves each concept's atom toward the training pictures that show it. It uses no label.

use explain_numeric::{map_products, mean_row, rng, row_products, top, unit};
use ndarray::{Array2, ArrayView2, Axis};

use crate::anonymity::{FEWEST_AVERAGED, rows_to_average};

/// The tuned numbers of anchoring.
struct AnchorParams {
    /// Anchoring compares all pairs of pictures, so it draws this many from a larger set.
    max_pictures: usize,
    /// Before it is matched with concepts, each picture is smoothed with this many neighbours.
    neighbours: usize,
    /// Each concept moves toward the mean of this many pictures that match it best.
    matches: usize,
    /// With fewer training pictures than this, `neighbours` and `matches` shrink in proportion.
    plenty_of_pictures: usize,
}

const PARAMS: AnchorParams =
    AnchorParams { max_pictures: 20_000, neighbours: 10, matches: 20, plenty_of_pictures: 250 };

/// How anchoring changed what one concept means.
#[derive(Debug, Clone, PartialEq)]
pub struct Anchor {
    /// The angle between the concept's centred text embedding and its anchored atom.
    pub degrees: f32,
    /// The rows of the training pictures that the atom moved toward, best match first.
    pub images: Vec<usize>,
}

/// Draws the rows that anchoring looks at from this many training pictures, in ascending order.
pub(super) fn drawn_rows(images: usize, seed: u64) -> Vec<usize> {
    let count = images.min(PARAMS.max_pictures);

    let mut rows = rand::seq::index::sample(&mut rng(seed, "anchors"), images, count).into_vec();
    rows.sort_unstable();
    rows
}

/// Anchors centred text embeddings to centred `images`, and returns the atoms with their anchors.
/// Returns `None` if the strength is zero, or there are too few pictures to average.
///
/// A text `d` becomes `unit(d + strength r³ unit(m))`. Here `m` is the mean of its best matches,
/// and `r` is `<d, m>` as a share of the largest such product. So a concept that the pictures do
/// not show hardly moves.
pub(super) fn anchor(
    texts: &Array2<f32>,
    images: ArrayView2<f32>,
    strength: f32,
) -> Option<(Array2<f32>, Vec<Anchor>)> {
    let available = images.nrows().min(PARAMS.plenty_of_pictures);
    let neighbour_count = PARAMS.neighbours * available / PARAMS.plenty_of_pictures;
    let match_count = PARAMS.matches * available / PARAMS.plenty_of_pictures;
    if strength == 0.0 || match_count < FEWEST_AVERAGED {
        return None;
    }

    let neighbours = nearest_others(images, neighbour_count);
    let smoothed = unit(unit(means(images, &neighbours)) + images);

    let matches = map_products(texts.view(), smoothed.view(), |_, row| top(row, match_count));
    let averaged = Vec::from_iter(matches.iter().map(|rows| rows_to_average(images, rows)));
    let targets = means(images, &averaged);

    Some(pull_toward(texts, &targets, matches, |support| strength * support.powi(3)))
}

/// Returns the rows of the `count` other pictures that are most similar to each picture.
fn nearest_others(images: ArrayView2<f32>, count: usize) -> Vec<Vec<usize>> {
    map_products(images, images, |itself, products| {
        products[itself] = f32::NEG_INFINITY;
        top(products, count)
    })
}

/// Returns the mean of each group of rows of `images`.
pub(super) fn means(images: ArrayView2<f32>, groups: &[Vec<usize>]) -> Array2<f32> {
    let mut means = Array2::zeros((groups.len(), images.ncols()));
    for (mut mean, group) in means.outer_iter_mut().zip(groups) {
        mean.assign(&mean_row(images.select(Axis(0), group).view()));
    }
    means
}

/// Moves each text toward its row of `targets`, which is the mean of its `matches`, and returns the
/// atoms with their anchors.
///
/// A text's support is its product with its target, as a share of the largest such product. `pull`
/// turns the support into the length of the move.
pub(super) fn pull_toward(
    texts: &Array2<f32>,
    targets: &Array2<f32>,
    matches: Vec<Vec<usize>>,
    pull: impl Fn(f32) -> f32,
) -> (Array2<f32>, Vec<Anchor>) {
    let products = row_products(texts, targets).mapv(|product| product.max(0.0));
    let largest = products.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let lengths = products.mapv(|product| pull(product / largest));

    let atoms = unit(unit(targets.clone()) * lengths.insert_axis(Axis(1)) + texts);

    let mut anchors = Vec::new();
    for (cosine, images) in row_products(&atoms, texts).into_iter().zip(matches) {
        let degrees = cosine.clamp(-1.0, 1.0).acos().to_degrees();
        anchors.push(Anchor { degrees, images });
    }
    (atoms, anchors)
}
