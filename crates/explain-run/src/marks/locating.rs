//! Finds where a candidate is in each training picture, and which words describe it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clip_embed::Regions;
use explain_base::{Progress, Result};
use explain_model::{Calibration, Detector, Examples, MARK_COSINE, argmax, cosines_to};
use explain_numeric::{middle_of, parallel, share, steps, top};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView1};

use super::candidates::Candidate;
use super::findings::{FoundMark, MarkSighting};
use super::params::MARKS;

/// A mark's id is made from where it is in this many of its clearest pictures.
const PICTURES_IN_ID: usize = 3;

/// A candidate, with all the pictures that show it.
pub(super) struct LocatedMark {
    pub mark: FoundMark,
    pub class: usize,
    /// Its centred unit embedding.
    pub region: Array1<f32>,
    /// The mean detail of its patches.
    pub detail: f32,
}

/// A mark in one picture.
#[derive(Clone)]
struct Match {
    cosine: f32,
    place: MarkSighting,
    /// The mean detail of its patches.
    detail: f32,
}

/// Looks for the candidates in every training picture. `centre` is the mean region.
pub(super) fn locate_all(
    candidates: &[Candidate],
    train: &Examples,
    centre: ArrayView1<f32>,
    progress: &Progress,
) -> Result<Vec<LocatedMark>> {
    let mut marks = Array2::zeros((candidates.len(), centre.len()));
    for (mut row, candidate) in marks.outer_iter_mut().zip(candidates) {
        row.assign(&candidate.region);
    }

    let source = train.signals.regions()?;
    let stage = progress.stage("locating marks", train.len());
    let matches_by_picture = parallel::try_map(0..train.len(), |row| -> Result<Vec<_>> {
        let regions = source.get(row)?;
        let cosines = cosines_to(marks.view(), &regions, centre);
        stage.advance(1)?;
        Ok(cosines.columns().into_iter().map(|cosines| locate(&regions, cosines)).collect())
    })?;

    let describe = |(index, candidate): (usize, &Candidate)| {
        let matches = matches_by_picture.iter().map(|of_picture| of_picture[index].as_ref());
        summarise(candidate, &matches.collect_vec(), train)
    };
    Ok(candidates.iter().enumerate().map(describe).collect())
}

/// Finds a mark in one picture, given its cosine to each of the picture's regions.
fn locate(regions: &Regions, cosines: ArrayView1<f32>) -> Option<Match> {
    let cosine = *cosines.get(argmax(cosines))?;
    if cosine <= MARK_COSINE {
        return None;
    }

    let side = regions.side();
    let (owners, details): (Vec<usize>, Vec<f32>) = regions.patches().unzip();
    let matching = owners.iter().positions(|&region| cosines[region] > MARK_COSINE).collect_vec();
    let details_near = |cell: usize, cells: &[usize]| {
        let near = cells.iter().filter(|&&other| steps(cell, other, side) <= 1);
        near.map(|&other| details[other]).collect_vec()
    };

    // A stray patch with nothing in it only holds the encoder's summary of the picture.
    let mut cells = matching.clone();
    cells.retain(|&cell| details_near(cell, &matching).iter().any(|&it| it > MARKS.min_detail));
    if cells.is_empty() {
        cells = matching.clone();
    }

    let crowding = cells.iter().map(|&cell| details_near(cell, &cells).iter().sum()).collect_vec();
    let peak = cells[*top(&crowding, 1).first()?];
    let map = (0..owners.len()).map(|cell| if cells.contains(&cell) { '9' } else { '0' });

    Some(Match {
        cosine,
        place: MarkSighting { point: middle_of(peak, side), map: map.collect() },
        detail: matching.iter().map(|&cell| details[cell]).sum::<f32>() / matching.len() as f32,
    })
}

/// Describes a candidate, given its match in each training picture.
fn summarise(candidate: &Candidate, matches: &[Option<&Match>], train: &Examples) -> LocatedMark {
    let class = candidate.class;
    let (members, others): (Vec<_>, Vec<_>) =
        (0..train.len()).partition(|&row| train.truth.has(row, class));
    let share_showing = |rows: &[usize]| share(rows.iter().map(|&row| matches[row].is_some()));

    let mut found = members.iter().filter_map(|&row| Some((row, matches[row]?))).collect_vec();
    found.sort_by(|a, b| b.1.cosine.total_cmp(&a.1.cosine));

    let clearest = found.iter().take(PICTURES_IN_ID);
    let places: String = clearest.map(|(row, it)| format!("{row} {}", it.place.map)).collect();
    let hash = xxhash_rust::xxh3::xxh3_64(places.as_bytes());

    let mark = FoundMark {
        id: format!("{:06x}", hash >> 40),
        class: train.truth.task().classes()[class].clone(),
        gap: candidate.gap,
        share_in_class: share_showing(&members),
        share_elsewhere: share_showing(&others),
        images: found.iter().map(|&(row, _)| train.names[row].clone()).collect(),
        places: found.iter().map(|(_, it)| it.place.clone()).collect(),
        ..FoundMark::default()
    };
    let detail = found.iter().map(|(_, it)| it.detail).sum::<f32>() / found.len() as f32;
    LocatedMark { mark, class, region: candidate.region.clone(), detail }
}

/// The general words that are seen within the mark, in at least a third of its clearest pictures.
pub(super) fn words_in(
    mark: &FoundMark,
    train: &Examples,
    calibration: &Calibration,
) -> Result<Vec<String>> {
    let detector = Detector::new(calibration.vocabulary.view(), calibration, None);
    let find_words = detector.scanner();
    let rows = train.rows_by_name();
    let picture_count = MARKS.described_pictures.min(mark.images.len());

    let mut counts = BTreeMap::<usize, usize>::new();
    for (image, place) in mark.images.iter().zip(&mark.places).take(picture_count) {
        let regions = train.signals.regions()?.get(rows[image.as_str()])?;
        let Some(mark_alone) = as_one_region(&regions, place) else { continue };
        for sighting in find_words(&mark_alone)?.sightings {
            *counts.entry(sighting.word).or_default() += 1;
        }
    }

    let common = counts.into_iter().filter(|&(_, count)| 3 * count >= picture_count);
    let best = common.sorted_by_key(|&(_, count)| Reverse(count)).take(MARKS.description_words);
    Ok(best.map(|(word, _)| calibration.words[word].clone()).collect())
}

/// A picture that has only one region, which is the mark and about as large as it.
fn as_one_region(regions: &Regions, place: &MarkSighting) -> Option<Regions> {
    let embeddings = regions.embeddings();
    let mut sum = Array2::zeros((1, regions.dimensions()));
    let mut patch_count = 0_usize;

    for ((region, _), digit) in regions.patches().zip(place.map.bytes()) {
        if digit != b'0' {
            sum += &embeddings.row(region);
            patch_count += 1;
        }
    }

    // A picture's patches must form a square.
    let square = patch_count.isqrt().pow(2);
    Regions::new(&sum, &vec![0; square], &vec![1.0; square])
}
