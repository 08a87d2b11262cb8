//! Finds near-copies: pictures that differ only by saving, resizing, mirroring or a light crop.
//!
//! Embeddings alone cannot do this, because two birds of one species lie closer together than a
//! picture and its crop. So embeddings only propose pairs. Sketches of the pixels sift those, and
//! the pictures' fine detail decides.

use std::collections::HashMap;

use disjoint::DisjointSet;
use explain_base::Result;
use explain_numeric::{centred, fingerprint, mean_row, neighbours, parallel};
use explain_pixels::fine_sketch::FineSketch;
use explain_pixels::sketch::{Alignment, Sketch, View};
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
    /// Two pictures may be copies if some crop of one correlates this well with all of the other.
    min_copy_correlation: f32,
    /// They are copies if their fine detail then correlates this well too. Copies that were saved
    /// again reach 0.92, and different patients' chest X-rays reach 0.64.
    min_fine_correlation: f32,
}

const PARAMS: CopySearchParams = CopySearchParams {
    embedding_neighbours: 16,
    min_embedding_cosine: 0.25,
    sketch_neighbours: 4,
    min_neighbour_correlation: 0.95,
    min_copy_correlation: 0.87,
    min_fine_correlation: 0.8,
};

/// This many pairs are confirmed in parallel.
const PAIRS_PER_BATCH: usize = 64;

/// Sets of two or more rows.
pub(crate) struct Matches {
    /// The rows in each set are copies of each other.
    pub copies: Vec<Vec<usize>>,
    /// These have the same outlines. They may show one thing under another light, or two things of
    /// one shape.
    pub lookalikes: Vec<Vec<usize>>,
}

/// Finds the copies. Unless there is a picture for each row, those are the rows with equal
/// embeddings.
pub(crate) fn find_copies(
    embeddings: ArrayView2<f32>,
    pictures: &[Picture],
    context: &Context,
) -> Result<Matches> {
    let mut sets = DisjointSet::with_len(embeddings.nrows());

    let mut first_rows = HashMap::new();
    for (row, embedding) in embeddings.outer_iter().enumerate() {
        let first_equal_row = *first_rows.entry(fingerprint(embedding)).or_insert(row);
        sets.join(row, first_equal_row);
    }

    let mut lookalikes = sets.clone();
    if pictures.len() == embeddings.nrows() {
        let cache = context.open_cache()?;
        let pairs = likely_pairs(embeddings, pictures, &cache, context)?;
        join_confirmed(&mut sets, &pairs, embeddings, pictures, &cache)?;
        for pair in pairs {
            lookalikes.join(pair.row, pair.other);
        }
    }

    let shared = |sets: DisjointSet| sets.sets().into_iter().filter(|set| set.len() > 1).collect();
    Ok(Matches { copies: shared(sets), lookalikes: shared(lookalikes) })
}

/// Two pictures whose sketches match.
struct Pair {
    row: usize,
    other: usize,
    /// The window of the first picture that the other shows.
    alignment: Alignment,
}

/// Finds the pictures that look like the whole of another, or like a crop of it.
fn likely_pairs(
    embeddings: ArrayView2<f32>,
    pictures: &[Picture],
    cache: &Cache,
    context: &Context,
) -> Result<Vec<Pair>> {
    // Each picture is counted once when it is sketched, and once when it is compared.
    let stage = context.stage("looking for copies", 2 * pictures.len());

    let sketches = parallel::try_map(0..pictures.len(), |row| {
        stage.advance(1)?;
        cached_sketch(&pictures[row], embeddings.row(row), cache)
    })?;
    let whole_views = parallel::map(&sketches, Sketch::whole);
    let candidates = candidate_copies(embeddings, &whole_views);

    let pairs = parallel::try_map(0..pictures.len(), |row| -> Result<_> {
        let views = Vec::from_iter(candidates[row].iter().map(|&other| &whole_views[other]));

        let mut pairs = Vec::new();
        for (&other, alignment) in candidates[row].iter().zip(sketches[row].align(&views)) {
            if alignment.correlation >= PARAMS.min_copy_correlation {
                pairs.push(Pair { row, other, alignment });
            }
        }

        stage.advance(1)?;
        Ok(pairs)
    })?;
    Ok(pairs.into_iter().flatten().collect())
}

/// Joins the pairs whose fine detail matches too.
fn join_confirmed(
    sets: &mut DisjointSet,
    pairs: &[Pair],
    embeddings: ArrayView2<f32>,
    pictures: &[Picture],
    cache: &Cache,
) -> Result<()> {
    let is_confirmed = |pair: &Pair| -> Result<bool> {
        let sketch_of = |row| cached_fine_sketch(&pictures[row], embeddings.row(row), cache);
        let sketches = sketch_of(pair.row)?.zip(sketch_of(pair.other)?);
        // If a picture can no longer be read, the match of its sketch stands.
        Ok(sketches.is_none_or(|(sketch, other)| {
            sketch.correlation(&other, pair.alignment) >= PARAMS.min_fine_correlation
        }))
    };

    // The frames of a video give many pairs, most of which earlier ones have joined already.
    for batch in pairs.chunks(PAIRS_PER_BATCH) {
        let open = Vec::from_iter(batch.iter().filter(|it| !sets.is_joined(it.row, it.other)));
        let answers = parallel::try_map(&open, |pair| is_confirmed(pair))?;

        for (pair, _) in open.iter().zip(answers).filter(|(_, is_copy)| *is_copy) {
            sets.join(pair.row, pair.other);
        }
    }
    Ok(())
}

/// Returns a picture's fine sketch from the cache, or else makes and stores it. Few pictures need
/// one, so it is not made while they are embedded.
fn cached_fine_sketch(
    picture: &Picture,
    embedding: ArrayView1<f32>,
    cache: &Cache,
) -> Result<Option<FineSketch>> {
    let key = Key::of_sketch(&[b"fine sketch 2", &fingerprint(embedding).to_le_bytes()]);
    if let Some(sketch) = cache.get_bytes(key)?.and_then(|bytes| FineSketch::from_bytes(&bytes)) {
        return Ok(Some(sketch));
    }

    let decoded = picture.read().and_then(|it| it.decode_reduced(FineSketch::SOURCE_SIDE));
    let Ok(image) = decoded else { return Ok(None) };
    let sketch = FineSketch::of(&image);
    cache.put_bytes(key, sketch.to_bytes())?;
    Ok(Some(sketch))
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
