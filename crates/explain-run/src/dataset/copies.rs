//! Finds near-copies. Embeddings alone cannot: two birds of one species lie closer than a picture
//! and its crop. So they mostly propose pairs, and the pixels decide.

use std::collections::HashMap;

use disjoint::DisjointSet;
use image_sets::Picture;
use ndarray::{ArrayView1, ArrayView2};

use super::sketch::{Sketch, View, correlation, mirrored};
use explain_numeric::{centred, fingerprint, mean_row, neighbours, parallel};
use crate::{Context, Result};

const CANDIDATES: usize = 16;
const CANDIDATE_COSINE: f32 = 0.25;
/// The least correlation of two copies' sketches.
const ALIKE: f32 = 0.87;
/// Sketches this alike need no word from the embeddings.
const TWIN_CORRELATION: f32 = 0.95;
const TWINS: usize = 4;

/// The groups of two or more rows that are copies. Without a picture for each row, only equal rows are found.
pub(super) fn find_copies(
    embeddings: ArrayView2<f32>,
    pictures: &[Picture],
    context: &Context,
) -> Result<Vec<Vec<usize>>> {
    let (mut groups, mut firsts) = (DisjointSet::with_len(embeddings.nrows()), HashMap::new());
    for (row, print) in embeddings.outer_iter().map(fingerprint).enumerate() {
        groups.join(row, *firsts.entry(print).or_insert(row));
    }
    if pictures.len() == embeddings.nrows() {
        for [a, b] in like_pairs(embeddings, pictures, context)? {
            groups.join(a, b);
        }
    }
    Ok(groups.sets().into_iter().filter(|group| group.len() > 1).collect())
}

fn like_pairs(
    embeddings: ArrayView2<f32>,
    pictures: &[Picture],
    context: &Context,
) -> Result<Vec<[usize; 2]>> {
    let directions = centred(embeddings, mean_row(embeddings).view());
    let mut candidates = neighbours(directions.view(), CANDIDATES, CANDIDATE_COSINE);

    let (cache, stage) =
        (context.open_cache()?, context.stage("looking for copies", 2 * pictures.len()));
    let sketch = |(picture, embedding): (&Picture, ArrayView1<f32>)| {
        stage.advance(1)?;
        let key = Sketch::key(embedding);
        if let Some(kept) = cache.get_bytes(key)?.and_then(|bytes| Sketch::from_bytes(&bytes)) {
            return Ok(kept);
        }
        let Ok(image) = picture.read().and_then(|content| content.decode()) else {
            return Ok(Sketch::default());
        };
        let sketch = Sketch::of(&image);
        cache.put_bytes(key, sketch.to_bytes()).map(|()| sketch)
    };
    let sketches: Vec<Sketch> =
        parallel::try_map(pictures.iter().zip(embeddings.outer_iter()), sketch)?;
    // Blur moves the embedding of a fine texture far, and its sketch hardly at all.
    let views = parallel::map(&sketches, Sketch::whole);
    let twins = neighbours(ndarray::aview2(&views), TWINS, TWIN_CORRELATION);
    candidates.iter_mut().zip(twins).for_each(|(others, twins)| others.extend(twins));
    // Either of two may be the crop of the other.
    for (row, others) in candidates.clone().into_iter().enumerate() {
        others.into_iter().for_each(|other| candidates[other].push(row));
    }
    let confirm = |(row, mut others): (usize, Vec<usize>)| {
        others.sort_unstable();
        others.dedup();
        let crops = sketches[row].crops();
        let is_crop = |whole: View| crops.iter().any(|crop| correlation(crop, &whole) >= ALIKE);
        others.retain(|&other| is_crop(views[other]) || is_crop(mirrored(views[other])));
        stage.advance(1).map(|()| Vec::from_iter(others.into_iter().map(|other| [row, other])))
    };
    Ok(parallel::try_map(candidates.into_iter().enumerate(), confirm)?.concat())
}
