//! Each class's candidates for a mark, and where they are in its pictures.

use std::collections::BTreeMap;

use clip_embed::Regions;
use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::findings::{FoundMark, MarkSighting};
use crate::gather::{Examples, RegionSet, cosines_to};
use crate::model::{Calibration, Detector, MARK_COSINE};
use crate::numeric::averages::share;
use crate::numeric::grid::{middle_of, steps};
use crate::numeric::parallel;
use crate::numeric::rows::top;
use crate::numeric::sampling::{rng, shuffled_classes, stratified};
use crate::{Context, Error};

/// A class is compared through this many of its pictures, with this many of all.
const OWN_PICTURES: usize = 60;
const POOL_PICTURES: usize = 600;
const FEWEST_PICTURES: usize = 4;
const PER_CLASS: usize = 4;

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
) -> Result<Vec<Candidate>, Error> {
    let (source, drawn) =
        (train.regions()?, stratified(&train.labels, POOL_PICTURES, &mut rng(0, "audit")));
    let (pool, classes) = (
        RegionSet::read(source, &drawn, centre)?,
        shuffled_classes(&train.labels, &mut rng(0, "marks")),
    );
    let stage = context.stage("looking for marks", classes.len());
    let of_class = |(class, rows): (usize, &Vec<usize>)| {
        let mut found = Vec::new();
        if rows.len() >= FEWEST_PICTURES {
            let own = RegionSet::read(source, &rows[..OWN_PICTURES.min(rows.len())], centre)?;
            found = own.marks(&pool, |place| train.labels[drawn[place]] != class, PER_CLASS);
        }
        stage.advance(1).map(|()| {
            Vec::from_iter(found.into_iter().map(|(gap, region)| Candidate { class, gap, region }))
        })
    };
    let found: Vec<_> = parallel::try_map::<_, _, Error>(classes.iter().enumerate(), of_class)?;
    let mut found = Vec::from_iter(found.into_iter().flatten());
    found.sort_by(|a, b| b.gap.total_cmp(&a.gap));
    Ok(found)
}

/// A candidate, with all its pictures.
pub(super) struct Traced {
    pub mark: FoundMark,
    pub region: Array1<f32>,
    /// The mean detail of its patches.
    pub detail: f32,
}

/// A mark in one picture.
struct Match {
    cosine: f32,
    place: MarkSighting,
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
        cells
            .iter()
            .filter(|&&other| steps(cell, other, side) <= 1)
            .map(|&other| patches[other].1)
            .sum::<f32>()
    };
    let peak = cells[*top(&Vec::from_iter(cells.iter().map(crowding)), 1).first()?];
    let point = middle_of(peak, side);
    Some(Match { cosine, place: MarkSighting { point, map }, detail })
}

/// Looks for the candidates in every training picture.
pub(super) fn trace(
    candidates: &[Candidate],
    train: &Examples,
    classes: &[String],
    centre: ArrayView1<f32>,
    context: &Context,
) -> Result<Vec<Traced>, Error> {
    let marks = Array2::from_shape_fn((candidates.len(), centre.len()), |(mark, at)| {
        candidates[mark].region[at]
    });
    let (source, stage) = (train.regions()?, context.stage("tracing marks", train.labels.len()));
    let look = |row: usize| {
        let regions = source.regions(row)?;
        let cosines = cosines_to(marks.view(), &regions, centre);
        stage.advance(1).map(|()| {
            Vec::from_iter(cosines.axis_iter(Axis(1)).map(|own| locate(&regions, &own.to_vec())))
        })
    };
    let mut matches: Vec<_> = parallel::try_map(0..train.labels.len(), look)?;
    let describe = |(index, &Candidate { class, gap, ref region }): (usize, &Candidate)| {
        let (own, others): (Vec<usize>, Vec<usize>) =
            (0..matches.len()).partition(|&row| train.labels[row] == class);
        let [share_in_class, share_elsewhere] = [&own, &others]
            .map(|rows| share(rows.iter().map(|&row| matches[row][index].is_some())));
        let mut found = Vec::from_iter(
            own.into_iter().filter_map(|row| Some((row, matches[row][index].take()?))),
        );
        found.sort_by(|a, b| b.1.cosine.total_cmp(&a.1.cosine));
        let detail = found.iter().map(|(_, own)| own.detail).sum::<f32>() / found.len() as f32;
        let identity = Vec::from_iter(
            found.iter().take(3).map(|(row, own)| format!("{row} {}", own.place.map)),
        )
        .concat();
        let id = format!("{:06x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()) >> 40);
        let (images, places) =
            found.into_iter().map(|(row, own)| (train.name(row), own.place)).unzip();
        let class = classes[class].clone();
        Traced {
            region: region.clone(),
            mark: FoundMark {
                id,
                class,
                gap,
                share_in_class,
                share_elsewhere,
                images,
                places,
                words: Vec::new(),
                leaning: None,
            },
            detail,
        }
    };
    Ok(candidates.iter().enumerate().map(describe).collect())
}

/// The general words that are seen in the mark, in a third of its clearest pictures or more.
pub(super) fn words_in(
    mark: &FoundMark,
    train: &Examples,
    calibration: &Calibration,
) -> Result<Vec<String>, Error> {
    const PICTURES: usize = 12;
    let (detector, rows) =
        (Detector::new(calibration.vocabulary.view(), calibration, None), train.rows_by_name());
    let (look, mut counts) = (detector.looker(), BTreeMap::<usize, usize>::new());
    for (image, place) in mark.images.iter().zip(&mark.places).take(PICTURES) {
        let regions = train.regions()?.regions(rows[image])?;
        let (embeddings, mut sum) =
            (regions.embeddings(), Array2::zeros((1, regions.dimensions())));
        let inside = Vec::from_iter(
            regions.patches().zip(place.map.bytes()).filter(|(_, digit)| *digit != b'0'),
        );
        inside.iter().for_each(|((region, _), _)| sum += &embeddings.row(*region));
        let patches = inside.len().isqrt().pow(2);
        let Some(alone) = Regions::new(&sum, &vec![0; patches], &vec![1.0; patches]) else {
            continue;
        };
        look(&alone)?
            .sightings
            .iter()
            .for_each(|sighting| *counts.entry(sighting.word).or_default() += 1);
    }
    let mut words = Vec::from_iter(
        counts.into_iter().filter(|(_, count)| 3 * count >= PICTURES.min(mark.images.len())),
    );
    words.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    Ok(words.into_iter().take(3).map(|(word, _)| calibration.words[word].clone()).collect())
}
