//! Finds near-copies. Embeddings alone cannot: two birds of one species lie closer than a picture
//! and its crop. So they mostly propose pairs, and the pixels decide.

use std::collections::{BTreeMap, HashMap};

use image_sets::Picture;
use ndarray::{ArrayView1, ArrayView2};

use super::sketch::{Sketch, correlation, mirrored};
use crate::numeric::neighbours::neighbours;
use crate::numeric::parallel;
use crate::numeric::rows::{centred, fingerprint, mean};
use crate::{Context, Error};

const CANDIDATES: usize = 16;
const CANDIDATE_COSINE: f32 = 0.25;
/// The least correlation of two copies' sketches.
const ALIKE: f32 = 0.87;
/// Sketches this alike need no word from the embeddings.
const TWIN_CORRELATION: f32 = 0.95;
const TWINS: usize = 4;

/// The groups of two or more rows that are copies. `pictures` has one per row, or else is empty, and
/// then only equal rows are found.
pub(super) fn find_copies(
    embeddings: ArrayView2<f32>,
    pictures: &[Picture],
    context: &Context,
) -> Result<Vec<Vec<usize>>, Error> {
    let prints = embeddings.outer_iter().map(fingerprint);
    let mut firsts = HashMap::new();
    let mut leaders =
        Vec::from_iter(prints.enumerate().map(|(row, print)| *firsts.entry(print).or_insert(row)));
    let leader = |leaders: &[usize], mut row: usize| {
        while leaders[row] != row {
            row = leaders[row];
        }
        row
    };
    if !pictures.is_empty() {
        for pair in like_pairs(embeddings, pictures, context)? {
            let [a, b] = pair.map(|row| leader(&leaders, row));
            [a, b, pair[0], pair[1]].into_iter().for_each(|row| leaders[row] = a.min(b));
        }
    }
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    (0..leaders.len()).for_each(|row| groups.entry(leader(&leaders, row)).or_default().push(row));
    Ok(groups.into_values().filter(|group| group.len() > 1).collect())
}

fn like_pairs(
    embeddings: ArrayView2<f32>,
    pictures: &[Picture],
    context: &Context,
) -> Result<Vec<[usize; 2]>, Error> {
    let mut candidates = neighbours(
        centred(embeddings, mean(embeddings).view()).view(),
        CANDIDATES,
        CANDIDATE_COSINE,
    );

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
    candidates.iter_mut().zip(twins).for_each(|(own, twins)| own.extend(twins));
    // Either of two may be the crop of the other.
    for (row, others) in candidates.clone().into_iter().enumerate() {
        others.into_iter().for_each(|other| candidates[other].push(row));
    }
    let confirm = |(row, mut others): (usize, Vec<usize>)| {
        others.sort_unstable();
        others.dedup();
        let crops = sketches[row].crops();
        others.retain(|&other| {
            [views[other], mirrored(views[other])]
                .iter()
                .any(|whole| crops.iter().any(|crop| correlation(crop, whole) >= ALIKE))
        });
        stage.advance(1).map(|()| Vec::from_iter(others.into_iter().map(|other| [row, other])))
    };
    Ok(parallel::try_map(candidates.into_iter().enumerate(), confirm)?.concat())
}
