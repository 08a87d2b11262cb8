//! Makes the signals that a picture would have without a word's place.

use clip_embed::Regions;
use explain_base::Result;
use explain_numeric::{parallel, unit};
use image_sets::Picture;
use ip_omp::{Coder, Dictionary, Rule, Sign};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::claim::Claim;
use super::params::PARAMS;
use crate::embedder::{Embedder, Occluded};
use crate::examples::Examples;
use crate::recipe::Recipe;
use crate::signals::{RegionSource, Signals};

/// The pictures that some signals were made from, and the encoder that made them.
#[derive(Clone, Copy)]
pub struct Originals<'a> {
    /// The pictures before any crop, one for each row of the signals.
    pub pictures: &'a [Picture],
    /// The encoder.
    pub encoder: &'a dyn Embedder,
}

impl<'a> Originals<'a> {
    /// Returns those of some examples, unless the recipe's pictures came embedded.
    pub fn of(examples: &'a Examples, recipe: &'a Recipe) -> Option<Self> {
        let encoder = recipe.encoder.as_deref()?;
        let has_pictures = recipe.may_crop && examples.pictures.len() == examples.len();
        has_pictures.then_some(Self { pictures: &examples.pictures, encoder })
    }
}

/// Runs the encoder again for each claim, without the word's patches. Claims about the same picture
/// must be next to each other.
pub(super) fn embed_again(
    claims: &[&Claim],
    cropped: &Signals,
    originals: Originals,
) -> Result<Signals> {
    let by_picture = claims.chunk_by(|a, b| a.row == b.row).collect_vec();

    let occluded = parallel::try_map(by_picture, |claims| -> Result<_> {
        let row = claims[0].row;
        let edges = cropped.edges(row);
        let side = cropped.regions()?.get(row)?.side();

        let masks = claims.iter().map(|claim| claim.patches(edges, side)).collect();
        Ok(Occluded { picture: originals.pictures[row].cropped(edges), masks })
    })?;
    originals.encoder.embed_occluded(&occluded)
}

/// Estimates the same from the regions alone, by taking out the parts of them that come from the
/// word's patches. What the other regions know of the word stays, so the fall is mostly too small.
pub(super) fn estimate(claims: &[&Claim], cropped: &Signals) -> Result<Signals> {
    let hidden = parallel::try_map(claims, |claim| -> Result<_> {
        let regions = cropped.regions()?.get(claim.row)?;
        let patches = claim.patches(cropped.edges(claim.row), regions.side());
        let shares = hidden_shares(&regions, &patches);

        let embedding = without_shares(cropped.embeddings.row(claim.row), &regions, &shares)?;
        let kept = shares.iter().positions(|&share| share <= PARAMS.min_region_cover).collect_vec();
        Ok((embedding, regions.keeping(&kept).unwrap_or(regions)))
    })?;

    let shape = (hidden.len(), cropped.embeddings.ncols());
    let embeddings = Array2::from_shape_fn(shape, |(row, column)| hidden[row].0[column]);
    let regions = RegionSource::new(move |row| Ok(hidden[row].1.clone()));
    Ok(Signals::new(unit(embeddings), Some(regions)))
}

/// For each region, the share of its content that comes from the `hidden` patches.
fn hidden_shares(regions: &Regions, hidden: &[bool]) -> Array1<f32> {
    let sources = match regions.traces() {
        Some(traces) => traces.mapv(|share| share.max(0.0)),
        None => own_patches(regions),
    };

    let hidden = Array1::from_iter(hidden.iter().map(|&is_hidden| f32::from(is_hidden)));
    sources.dot(&hidden) / sources.sum_axis(Axis(1)).mapv(|total| total.max(f32::MIN_POSITIVE))
}

/// A row for each region, with a 1 for each of its own patches.
fn own_patches(regions: &Regions) -> Array2<f32> {
    let mut owned = Array2::zeros((regions.sizes().len(), regions.side().pow(2)));
    for (patch, (region, _)) in regions.patches().enumerate() {
        owned[[region, patch]] = 1.0;
    }
    owned
}

/// Writes an embedding as a positive sum of its regions, and subtracts these `shares` of them.
fn without_shares(
    embedding: ArrayView1<f32>,
    regions: &Regions,
    shares: &Array1<f32>,
) -> Result<Array1<f32>> {
    let parts = regions.embeddings();
    let pursuit = Rule::IpOmp.pursuit(parts.nrows().min(parts.ncols()), None);
    let coder = Coder::new(Dictionary::new(parts.view())?, pursuit)?;

    let all_of_them = |_: ArrayView2<f32>| vec![(0..parts.nrows()).collect()];
    let selections =
        coder.code_among(embedding.insert_axis(Axis(0)), Sign::Positive, all_of_them)?;
    let code = &selections[0].code;

    let mut rest = embedding.to_owned();
    for (&region, &coefficient) in code.atoms().iter().zip(code.coefficients()) {
        let removed = shares[region].min(PARAMS.max_removed_share);
        rest.scaled_add(-coefficient * removed, &parts.row(region));
    }
    Ok(rest)
}
