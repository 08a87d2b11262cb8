//! Learns how a mark moves an embedding, from pairs of pictures with and without it, and takes that out.

use ndarray::{Array2, Axis};

use super::search::{RegionSet, mean_region};
use super::trials::Trials;
use crate::config::IgnoredMark;
use crate::gather::{CachedEncoder, Data};
use crate::model::Blind;
use crate::numeric::matrices::principal_directions;
use crate::{Context, Error};

const PAIRS: usize = 32;
/// A mark takes this many directions, or this share of a narrow embedding's.
const DIRECTIONS: usize = 8;
const DIMENSIONS_PER_DIRECTION: usize = 8;
/// Empty patches tell of a mark too, in regions of their own. This many are known, if their gap is this wide.
const ECHOES: usize = 6;
const ECHO_GAP: f32 = 0.3;

/// Each mark is learned with those before it gone.
pub(crate) fn ignore_marks(
    data: &mut Data,
    marks: &[IgnoredMark],
    encoder: Option<&CachedEncoder>,
    context: &Context,
) -> Result<(), Error> {
    if marks.is_empty() {
        return Ok(());
    }
    let (train, encoder) = data.train.with_regions(encoder)?;
    let centre = mean_region(train.regions()?, train.labels.len())?;
    let nothing = || Array2::zeros((0, centre.len()));
    let mut blind = Blind { directions: nothing(), marks: nothing(), centre: centre.clone() };
    let stage = context.stage("ignoring marks", marks.len());
    for IgnoredMark { class, places, .. } in marks {
        let is_first = blind.marks.is_empty();
        let train = if is_first { train.clone() } else { train.cleared(&blind) };
        let others = (0..train.labels.len())
            .filter(|&row| data.classes.names[train.labels[row]] != *class)
            .collect();
        let trials = Trials {
            train: &train,
            encoder,
            centre: centre.view(),
            blind: (!is_first).then_some(&blind),
        };
        let pasted = trials.paste(places, &train, others, PAIRS)?;
        let shifts =
            blind.clear(pasted.embeddings.view()) - train.embeddings.select(Axis(0), &pasted.hosts);
        let hosts = RegionSet::read(train.regions()?, &pasted.hosts, centre.view())?;
        let echoes = pasted
            .seen
            .marks(&hosts, |_| true, ECHOES)
            .into_iter()
            .filter(|(gap, _)| *gap > ECHO_GAP);
        let count = DIRECTIONS.min(centre.len().div_ceil(DIMENSIONS_PER_DIRECTION));
        // All rows have the embeddings' width.
        for (direction, _) in principal_directions(shifts.view(), count) {
            let _ = blind.directions.push_row(direction.view());
        }
        for mark in echoes.map(|(_, echo)| echo).chain([pasted.mark]) {
            let _ = blind.marks.push_row(mark.view());
        }
        stage.advance(1)?;
    }
    if blind.directions.is_empty() {
        return Err(crate::Unusable::MarkIsEverywhere.into());
    }
    (data.train, data.test) = (data.train.cleared(&blind), data.test.cleared(&blind));
    // The prompts were not made for cleared embeddings, so zero-shot would lose unfairly.
    (data.blind, data.class_embeddings) = (Some(blind), None);
    Ok(())
}
