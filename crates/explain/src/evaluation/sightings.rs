//! How often each word of a list is seen in the training pictures.

use std::collections::BTreeMap;

use ndarray::ArrayView2;

use crate::dataset::Inputs;
use crate::model::Detector;
use crate::numeric::{rng, stratified};
use crate::{Result, Unusable};

/// Per class, the pictures in which each row of `texts` is seen, among a seeded draw of at most `limit`.
pub(super) fn count_sightings(
    texts: ArrayView2<f32>,
    inputs: &Inputs,
    limit: usize,
) -> Result<Vec<BTreeMap<usize, usize>>> {
    let Inputs { dataset, method, settings, context, .. } = inputs;
    let (train, calibration) =
        (&dataset.train, method.calibration.as_ref().ok_or(Unusable::NeedsRegions)?);
    let (detector, source) =
        (Detector::new(texts, calibration, settings.seen.threshold), train.signals.regions()?);
    let rows = stratified(&train.labels, limit, &mut rng(settings.seed, "review"));
    let mut counts = vec![BTreeMap::new(); dataset.classes.names.len()];
    for (&row, seen) in
        rows.iter().zip(detector.sightings(|row| source.get(row), &rows, context)?)
    {
        seen.iter().for_each(|seen| *counts[train.labels[row]].entry(seen.word).or_default() += 1);
    }
    Ok(counts)
}
