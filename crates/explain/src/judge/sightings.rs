//! How often each word of a list is seen in the training pictures.

use std::collections::BTreeMap;

use ndarray::ArrayView2;

use crate::gather::Data;
use crate::model::{Calibration, Detector, Settings};
use crate::numeric::sampling::{rng, stratified};
use crate::{Context, Error};

/// Per class, the pictures in which each row of `texts` is seen, among a seeded draw of at most `limit`.
pub(super) fn count_sightings(
    texts: ArrayView2<f32>,
    calibration: &Calibration,
    data: &Data,
    limit: usize,
    settings: &Settings,
    context: &Context,
) -> Result<Vec<BTreeMap<usize, usize>>, Error> {
    let mut counts = vec![BTreeMap::new(); data.classes.names.len()];
    let (train, detector) =
        (&data.train, Detector::new(texts, calibration, settings.seen.threshold));
    let Some(source) = &train.regions else { return Ok(counts) };
    let rows = stratified(&train.labels, limit, &mut rng(settings.seed, "review"));
    for (&row, seen) in rows.iter().zip(detector.sightings(&**source, &rows, context)?) {
        seen.iter().for_each(|own| *counts[train.labels[row]].entry(own.word).or_default() += 1);
    }
    Ok(counts)
}
