//! Finds near-copies: pictures that differ only by saving, resizing, mirroring or a light crop.
//!
//! Embeddings alone cannot do this, because two birds of one species lie closer together than a
//! picture and its crop. So embeddings only propose pairs, and sketches of the pixels decide.

use std::collections::HashMap;

use disjoint::DisjointSet;
use explain_base::Result;
use explain_numeric::{centred, fingerprint, mean_row, neighbours, parallel};
use explain_pixels::sketch::{Sketch, View, best_correlations};
use image_sets::Picture;
use ndarray::{ArrayView1, ArrayView2, aview2};

use crate::cache::{Cache, Key};
use crate::context::Context;

/// The thresholds of the search for near-copies.
struct CopySearchParams {
    /// A picture is compared with at most this many of its nearest neighbours by embedding.
    embedding_neighbours: usize,
    /// The least cosine of such a neighbour's centred embedding. It is low, because cropping can
    /// move an embedding far.
    min_embedding_cosine: f32,
    /// A picture is also compared with at most this many of its nearest neighbours by sketch.
    /// Blurring moves the embedding of a fine texture far, but hardly changes its sketch.
    sketch_neighbours: usize,
    /// The least correlation of such a neighbour's sketch. It is high, because the embeddings give
    /// no second opinion on these pairs.
    min_neighbour_correlation: f32,
    /// Two pictures are copies if some crop of one correlates this well with all of the other.
    min_copy_correlation: f32,
}

const PARAMS: CopySearchParams = CopySearchParams {
    embedding_neighbours: 16,
    min_embedding_cosine: 0.25,
    sketch_neighbours: 4,
    min_neighbour_correlation: 0.95,
    min_copy_correlation: 0.87,
};

/// Returns the sets of two or more rows that are copies of each other.
///
/// Unless there is a picture for each row, only rows with equal embeddings are found.
pub(crate) fn find_copies(
    embeddings: ArrayView2<f32>,
    pictures: &[Picture],
    context: &Context,
) -> Result<Vec<Vec<usize>>> {
    let mut sets = DisjointSet::with_len(embeddings.nrows());

    let mut first_rows = HashMap::new();
    for (row, embedding) in embeddings.outer_iter().enumerate() {
        let first_equal_row = *first_rows.entry(fingerprint(embedding)).or_insert(row);
        sets.join(row, first_equal_row);
    }

    if pictures.len() == embeddings.nrows() {
        let copies = copies_of_each(embeddings, pictures, context)?;
        for (row, others) in copies.into_iter().enumerate() {
            for other in others {
                sets.join(row, other);
            }
        }
    }
    Ok(sets.sets().into_iter().filter(|set| set.len() > 1).collect())
}

/// Returns, for each picture, the pictures that look like the whole of it or like a crop of it.
fn copies_of_each(
    embeddings: ArrayView2<f32>,
    pictures: &[Picture],
    context: &Context,
) -> Result<Vec<Vec<usize>>> {
    let cache = context.open_cache()?;

    // Each picture is counted once when it is sketched, and once when it is compared.
    let stage = context.stage("looking for copies", 2 * pictures.len());

    let sketches = parallel::try_map(0..pictures.len(), |row| {
        stage.advance(1)?;
        cached_sketch(&pictures[row], embeddings.row(row), &cache)
    })?;
    let whole_views = parallel::map(&sketches, Sketch::whole);
    let candidates = candidate_copies(embeddings, &whole_views);

    parallel::try_map(0..pictures.len(), |row| {
        let views = Vec::from_iter(candidates[row].iter().map(|&other| &whole_views[other]));
        let correlations = best_correlations(&views, &sketches[row].crops());

        let mut copies = Vec::new();
        for (&other, correlation) in candidates[row].iter().zip(correlations) {
            if correlation >= PARAMS.min_copy_correlation {
                copies.push(other);
            }
        }

        stage.advance(1)?;
        Ok(copies)
    })
}

/// Returns a picture's sketch from the cache, or else makes and stores it. An unreadable picture
/// gets an empty sketch, which matches nothing.
fn cached_sketch(picture: &Picture, embedding: ArrayView1<f32>, cache: &Cache) -> Result<Sketch> {
    let key = sketch_key(embedding);
    if let Some(sketch) = cache.get_bytes(key)?.and_then(|bytes| Sketch::from_bytes(&bytes)) {
        return Ok(sketch);
    }

    let Ok(image) = picture.read().and_then(|content| content.decode_reduced(Sketch::SOURCE_SIDE))
    else {
        return Ok(Sketch::default());
    };
    let sketch = Sketch::of(&image);
    cache.put_bytes(key, sketch.to_bytes())?;
    Ok(sketch)
}

/// Returns, for each picture, the rows that are worth comparing with it, in ascending order.
fn candidate_copies(embeddings: ArrayView2<f32>, whole_views: &[View]) -> Vec<Vec<usize>> {
    let directions = centred(embeddings, mean_row(embeddings).view());
    let by_embedding =
        neighbours(directions.view(), PARAMS.embedding_neighbours, PARAMS.min_embedding_cosine);
    let by_sketch =
        neighbours(aview2(whole_views), PARAMS.sketch_neighbours, PARAMS.min_neighbour_correlation);

    // Either picture of a pair may be the crop of the other, so each is a candidate for the other.
    let mut candidates = vec![Vec::new(); whole_views.len()];
    for row in 0..whole_views.len() {
        for &other in by_embedding[row].iter().chain(&by_sketch[row]) {
            candidates[row].push(other);
            candidates[other].push(row);
        }
    }

    for rows in &mut candidates {
        rows.sort_unstable();
        rows.dedup();
    }
    candidates
}

/// Returns the key under which the cache keeps the sketch of the picture with this embedding.
pub(super) fn sketch_key(embedding: ArrayView1<f32>) -> Key {
    Key::of_sketch(&[b"sketch 1", &fingerprint(embedding).to_le_bytes()])
}
