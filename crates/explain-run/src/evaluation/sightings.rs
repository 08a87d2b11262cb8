//! How often each word of a list is seen in the training pictures.

use std::collections::BTreeMap;

use ndarray::ArrayView2;

use crate::dataset::Inputs;
use explain_model::{Detector, Labels};
use explain_numeric::{rng, stratified};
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
    // With several labels, a picture's first row stands for all of them.
    let step = dataset.labels.as_ref().map_or(1, Labels::len);
    let firsts = Vec::from_iter(train.labels.iter().copied().step_by(step));
    let rows = Vec::from_iter(
        stratified(&firsts, limit, &mut rng(settings.seed, "review"))
            .iter()
            .map(|picture| picture * step),
    );
    let mut counts = vec![BTreeMap::new(); dataset.classes.names.len()];
    for (&row, seen) in
        rows.iter().zip(detector.sightings(|row| source.get(row), &rows, context)?)
    {
        seen.iter().for_each(|seen| *counts[train.labels[row]].entry(seen.word).or_default() += 1);
    }
    Ok(counts)
}
