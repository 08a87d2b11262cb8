//! Each class's candidates for a mark, and where they are in its pictures.

use std::collections::{BTreeMap, BTreeSet};

use clip_embed::Regions;
use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::own_thing::is_the_class;
use super::search::{RegionSet, cosines_to, mean_region};
use super::{FoundMark, MarkSighting};
use crate::dataset::{Examples, Inputs};
use explain_model::{Calibration, Detector, MARK_COSINE};
use explain_numeric::{middle_of, parallel, rng, share, shuffled_classes, steps, stratified, top};
use crate::{Context, Error, Result};

/// A class is compared through this many of its pictures, with this many of all.
const CLASS_PICTURES: usize = 60;
const POOL_PICTURES: usize = 600;
pub const FEWEST_PICTURES: usize = 4;
const PER_CLASS: usize = 4;
pub(super) const MOST_MARKS: usize = 7;
/// A gap this wide is mentioned in a run's report.
const STRONG_GAP: f32 = 0.5;

pub(super) struct Candidate {
    pub class: usize,
    pub gap: f32,
    /// A centred unit region.
    pub region: Array1<f32>,
}

/// Widest gap first. The work does not grow with the classes' sizes.
pub(super) fn candidates(
    train: &Examples,
    centre: ArrayView1<f32>,
    context: &Context,
) -> Result<Vec<Candidate>> {
    let (source, drawn) =
        (train.signals.regions()?, stratified(&train.labels, POOL_PICTURES, &mut rng(0, "audit")));
    let pool = RegionSet::read(source, &drawn, centre)?;
    let classes = shuffled_classes(&train.labels, &mut rng(0, "marks"));
    let stage = context.stage("looking for marks", classes.len());
    let of_class = |(class, rows): (usize, &Vec<usize>)| {
        let mut found = Vec::new();
        if rows.len() >= FEWEST_PICTURES {
            let members = RegionSet::read(source, &rows[..CLASS_PICTURES.min(rows.len())], centre)?;
            found = members.marks(&pool, |index| train.labels[drawn[index]] != class, PER_CLASS);
        }
        stage.advance(1)?;
        Ok::<_, Error>(found.into_iter().map(move |(gap, region)| Candidate { class, gap, region }))
    };
    let mut found = Vec::from_iter(
        parallel::try_map(classes.iter().enumerate(), of_class)?.into_iter().flatten(),
    );
    found.sort_by(|a, b| b.gap.total_cmp(&a.gap));
    Ok(found)
}

/// It embeds nothing.
pub fn strongly_marked_classes(inputs: &Inputs) -> Result<BTreeSet<usize>> {
    let (train, mut marked) = (&inputs.dataset.train.whole(), BTreeSet::new());
    let centre = mean_region(train.signals.regions()?, train.len())?;
    for Candidate { class, region, .. } in candidates(train, centre.view(), &inputs.context)?
        .iter()
        .take(MOST_MARKS)
        .filter(|found| found.gap >= STRONG_GAP)
    {
        marked.extend(
            (!is_the_class(inputs, train, (*class, region.view()), centre.view())?)
                .then_some(class),
        );
    }
    Ok(marked)
}

/// A candidate, with all its pictures.
pub(super) struct LocatedMark {
    pub mark: FoundMark,
    pub region: Array1<f32>,
    /// The mean detail of its patches.
    pub detail: f32,
}

/// A mark in one picture.
struct Match {
    cosine: f32,
    location: MarkSighting,
    /// The mean detail of its patches.
    detail: f32,
}

fn locate(regions: &Regions, cosines: &[f32]) -> Option<Match> {
    let cosine = Some(cosines[*top(cosines, 1).first()?]).filter(|&best| best > MARK_COSINE)?;
    let (side, patches) = (regions.side(), Vec::from_iter(regions.patches()));
    let all =
        Vec::from_iter((0..patches.len()).filter(|&cell| cosines[patches[cell].0] > MARK_COSINE));
    // Lone patches with nothing in them only hold the encoder's summary of the picture.
    let is_solid = |&cell: &usize| {
        all.iter().any(|&other| steps(cell, other, side) <= 1 && patches[other].1 > 0.9)
    };
    let cells = Some(Vec::from_iter(all.iter().copied().filter(is_solid)))
        .filter(|cells| !cells.is_empty())
        .unwrap_or(all.clone());
    let map =
        (0..patches.len()).map(|cell| if cells.contains(&cell) { '9' } else { '0' }).collect();
    let detail = all.iter().map(|&cell| patches[cell].1).sum::<f32>() / all.len() as f32;
    let crowding = |&cell: &usize| {
        let near = cells.iter().filter(|&&other| steps(cell, other, side) <= 1);
        near.map(|&other| patches[other].1).sum::<f32>()
    };
    let peak = cells[*top(&Vec::from_iter(cells.iter().map(crowding)), 1).first()?];
    let point = middle_of(peak, side);
    Some(Match { cosine, location: MarkSighting { point, map }, detail })
}

/// Looks for the candidates in every training picture.
pub(super) fn locate_all(
    candidates: &[Candidate],
    train: &Examples,
    classes: &[String],
    centre: ArrayView1<f32>,
    context: &Context,
) -> Result<Vec<LocatedMark>> {
    let marks = Array2::from_shape_fn((candidates.len(), centre.len()), |(mark, at)| {
        candidates[mark].region[at]
    });
    let (source, stage) = (train.signals.regions()?, context.stage("locating marks", train.len()));
    let look = |row: usize| {
        let regions = source.get(row)?;
        let cosines = cosines_to(marks.view(), &regions, centre);
        let matches = cosines.axis_iter(Axis(1)).map(|cosines| locate(&regions, &cosines.to_vec()));
        stage.advance(1).map(|()| Vec::from_iter(matches))
    };
    let mut matches: Vec<_> = parallel::try_map(0..train.len(), look)?;
    let describe = |(index, &Candidate { class, gap, ref region }): (usize, &Candidate)| {
        let (members, others): (Vec<_>, Vec<_>) =
            (0..train.len()).partition(|&row| train.labels[row] == class);
        let [share_in_class, share_elsewhere] = [&members, &others]
            .map(|rows| share(rows.iter().map(|&row| matches[row][index].is_some())));
        let mut found = Vec::from_iter(
            members.iter().filter_map(|&row| Some((row, matches[row][index].take()?))),
        );
        found.sort_by(|a, b| b.1.cosine.total_cmp(&a.1.cosine));
        let detail = found.iter().map(|(_, found)| found.detail).sum::<f32>() / found.len() as f32;
        let clearest =
            found.iter().take(3).map(|(row, found)| format!("{row} {}", found.location.map));
        let hash = xxhash_rust::xxh3::xxh3_64(String::from_iter(clearest).as_bytes());
        let id = format!("{:06x}", hash >> 40);
        let named = found.into_iter().map(|(row, at)| (train.names[row].clone(), at.location));
        let (images, places) = named.unzip();
        let class = classes[class].clone();
        let mark =
            FoundMark { id, class, gap, share_in_class, share_elsewhere, ..Default::default() };
        LocatedMark { mark: FoundMark { images, places, ..mark }, region: region.clone(), detail }
    };
    Ok(candidates.iter().enumerate().map(describe).collect())
}

/// The general words that are seen in the mark, in a third of its clearest pictures or more.
pub(super) fn words_in(
    mark: &FoundMark,
    train: &Examples,
    calibration: &Calibration,
) -> Result<Vec<String>> {
    const PICTURES: usize = 12;
    let (detector, rows) =
        (Detector::new(calibration.vocabulary.view(), calibration, None), train.rows_by_name());
    let (scan, mut counts) = (detector.scanner(), BTreeMap::<usize, usize>::new());
    for (image, location) in mark.images.iter().zip(&mark.places).take(PICTURES) {
        let regions = train.signals.regions()?.get(rows[&**image])?;
        let (embeddings, mut sum) =
            (regions.embeddings(), Array2::zeros((1, regions.dimensions())));
        let inside = Vec::from_iter(
            regions.patches().zip(location.map.bytes()).filter(|(_, digit)| *digit != b'0'),
        );
        inside.iter().for_each(|((region, _), _)| sum += &embeddings.row(*region));
        let patches = inside.len().isqrt().pow(2);
        let Some(alone) = Regions::new(&sum, &vec![0; patches], &vec![1.0; patches]) else {
            continue;
        };
        for sighting in scan(&alone)?.sightings {
            *counts.entry(sighting.word).or_default() += 1;
        }
    }
    let mut words = Vec::from_iter(counts);
    words.retain(|(_, count)| 3 * count >= PICTURES.min(mark.images.len()));
    words.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    Ok(words.into_iter().take(3).map(|(word, _)| calibration.words[word].clone()).collect())
}
