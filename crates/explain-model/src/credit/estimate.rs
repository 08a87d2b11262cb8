//! Estimates a word's fall from a picture's regions alone, without the encoder.
//!
//! The parts of the regions that come from the word's patches are taken out. What the other regions
//! know of the word stays, so the estimate is mostly too small.

use clip_embed::Regions;
use explain_base::{Progress, Result};
use explain_numeric::{parallel, unit};
use ip_omp::{Coder, Dictionary, Rule, Sign};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::claim::Claim;
use super::params::PARAMS;
use crate::model::Model;
use crate::signals::{RegionSource, Signals};

/// Returns a fall for each claim about the `cropped` pictures.
pub(super) fn estimated_falls(
    model: &Model,
    claims: &[Claim],
    cropped: &Signals,
    progress: &Progress,
) -> Result<Vec<f32>> {
    let hidden = model.preprocessing.as_crops(without_places(claims, cropped)?);
    Claim::falls(claims, hidden, model, progress)
}

/// Returns a row for each claim: its picture's signals without the word's place.
fn without_places(claims: &[Claim], cropped: &Signals) -> Result<Signals> {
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
