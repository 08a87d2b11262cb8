//! Learns the seen method's atoms, and codes each training picture with atoms that have not met it.

use std::sync::Arc;

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, Axis, concatenate};

use super::coding::{Header, Seen, for_each_picture};
use super::patterns::{self, Draw};
use super::pursuit::Atoms;
use crate::grounding::Sighting;
use crate::methods::anchor::{means, pull_toward};
use crate::methods::method::{Fitted, Learned};
use crate::signals::spread;
use crate::{Anchor, Detector, FEWEST_AVERAGED, TrainingSet};
use explain_numeric::{best_of, centred, mean_row, parallel, select, unit};
use crate::{Result, Unusable};

/// The most pictures that a word is anchored on.
const ANCHOR_MATCHES: usize = 60;
/// An enlarged crop has more look-alikes than the photographs that the threshold was set on.
const CROP_MARGIN: f32 = 0.02;
/// Directions with less than about this share of the spread within classes are not shrunk.
const WHITENING_FLOOR: f32 = 0.004;

pub(super) fn fit(training: &TrainingSet, texts: ArrayView2<f32>) -> Result<Fitted> {
    let TrainingSet { signals, settings, progress, .. } = *training;
    let (seen, regions) = (&settings.seen, signals.regions()?);
    let calibration = training.calibration.ok_or(Unusable::NeedsRegions)?;
    let for_crops = signals.crops.as_ref().map(|_| f64::from(calibration.threshold + CROP_MARGIN));
    let detector = Detector::new(texts, calibration, seen.threshold.or(for_crops));
    let (Draw { rows, folds, patterns }, image_mean) =
        (Draw::of(training), mean_row(signals.embeddings.view()));
    let images = centred(signals.embeddings.select(Axis(0), &rows).view(), image_mean.view());
    let sightings = detector.sightings(|row| regions.get(row), &rows, progress)?;
    let matches =
        clearest(&sightings[..if seen.anchor > 0.0 { rows.len() } else { 0 }], texts.nrows());

    // A pattern is the mean of pictures of one class. A classifier that learned from codes made with
    // their own picture's mean would trust patterns more than a new picture can.
    let learn = |fold: Option<usize>| {
        let is_used = |&index: &usize| fold.is_none() || folds[index] != fold;
        let thinned = |members: &Vec<usize>| {
            Some(members.iter().copied().filter(is_used).collect_vec())
                .filter(|rest| !rest.is_empty())
                .unwrap_or(members.clone())
        };
        let mean_of =
            |all: &[Vec<usize>]| means(images.view(), &all.iter().map(thinned).collect_vec());
        let pull = |support| seen.anchor as f32 * support;
        let (words, anchors) =
            pull_toward(&detector.directions, &mean_of(&matches), matches.clone(), pull);
        let used = (0..rows.len()).filter(is_used).collect_vec();
        let spread = spread(
            images.select(Axis(0), &used).view(),
            &select(training.labels, &select(&rows, &used)),
        );
        let whitening =
            spread.scaled(|share| 1.0 - (WHITENING_FLOOR / (share + WHITENING_FLOOR)).sqrt());
        let all: Array2<f32> =
            concatenate![Axis(0), words, with_direction(unit(mean_of(&patterns)))];
        (Atoms::new(all, words.nrows(), whitening), anchors)
    };
    let count = folds.iter().flatten().max().map_or(0, |last| last + 1);
    let mut without = parallel::map((0..count).map(Some).chain([None]), learn);
    let (atoms, mut anchors) = without.remove(count);
    let pattern_rows = atoms.rows.slice(ndarray::s![atoms.words.., ..]);
    anchors.extend(patterns::examples(&patterns, pattern_rows, images.view()));
    anchors.iter_mut().for_each(|Anchor { images, .. }| *images = select(&rows, images));
    let members = patterns.iter().map(|members| select(&rows, members)).collect_vec();
    let texts = patterns::texts(pattern_rows, &members, training)?;

    let (threshold, tie) = (detector.threshold, settings.grounding.tie);
    let pattern_labels = members
        .iter()
        .filter_map(|rows| Some(signals.questions.as_ref()?.label(*rows.first()?)))
        .collect();
    let header =
        Header { threshold, pattern_entries: seen.patterns, tie, is_traced: true, pattern_labels };
    let method = Seen { detector, image_mean, atoms, header };
    let (stage, scan) = (
        progress.stage("coding the training pictures", training.labels.len()),
        method.detector.scanner(),
    );
    let codes = for_each_picture(training.labels.len(), &|count| stage.advance(count), |row| {
        let (fold, sightings) = match rows.binary_search(&row) {
            Ok(index) => (folds[index], &sightings[index]),
            Err(_) => (None, &scan(&regions.get(row)?)?.sightings),
        };
        let atoms = fold.map_or(&method.atoms, |fold| &without[fold].0);
        atoms.code(
            (&method.detector.directions, seen.patterns),
            method.patterns_for(signals, row),
            method.signal(signals, row).view(),
            sightings,
            settings.coding,
        )
    })?;
    drop(scan);
    Ok((Arc::new(method), Learned { anchors, texts, codes: Some(codes) }))
}

/// Equal pictures have no direction from their mean, and an atom must have one.
fn with_direction(mut rows: Array2<f32>) -> Array2<f32> {
    let empty = rows.outer_iter_mut().filter(|row| row.iter().all(|&value| value == 0.0));
    empty.for_each(|mut row| row[0] = 1.0);
    rows
}

/// For each word, the pictures in which it is seen most clearly, unless they are too few to average.
fn clearest(sightings: &[Vec<Sighting>], words: usize) -> Vec<Vec<usize>> {
    let mut seen_in = vec![Vec::new(); words];
    for (row, found) in sightings.iter().enumerate() {
        found.iter().for_each(|sighting| seen_in[sighting.word].push((sighting.evidence, row)));
    }
    let best = |found: Vec<_>| {
        if found.len() < FEWEST_AVERAGED { Vec::new() } else { best_of(found, ANCHOR_MATCHES) }
    };
    seen_in.into_iter().map(best).collect()
}
