//! Learns how a mark moves an embedding, from pairs of pictures with and without it, and takes that out.

use ndarray::{Array2, Axis, concatenate};

use super::pasting::Paster;
use super::search::RegionSet;
use crate::config::IgnoredMark;
use crate::dataset::Inputs;
use crate::{Projection, Signals};
use explain_numeric::principal_directions;
use crate::{Error, Result, Unusable};

const PAIRS: usize = 32;
/// A mark takes this many directions, or this share of a narrow embedding's.
const DIRECTIONS: usize = 8;
const DIMENSIONS_PER_DIRECTION: usize = 8;
/// Empty patches tell of a mark too, in regions of their own. This many are known, if their gap is this wide.
const ECHOES: usize = 6;
const ECHO_GAP: f32 = 0.3;

/// Each mark is learned with those before it gone.
pub fn learn_projection(
    inputs: &Inputs,
    marks: &[IgnoredMark],
) -> Result<Option<Projection>> {
    let Inputs { dataset, encoder, progress, .. } = inputs;
    if marks.is_empty() {
        return Ok(None);
    }
    let mut paster = Paster::new(&dataset.train, encoder.as_ref(), None)?;
    let (given, centre) = (paster.train.clone(), paster.centre.clone());
    let (directions, known) = (Array2::zeros((0, centre.len())), Array2::zeros((0, centre.len())));
    let mut projection = Projection { directions, marks: known, centre: centre.clone() };
    let stage = progress.stage("ignoring marks", marks.len());
    for IgnoredMark { id, class, places, .. } in marks {
        let (train, classes) = (&paster.train, &dataset.classes.names);
        let others = (0..train.len()).filter(|&row| classes[train.labels[row]] != *class).collect();
        let pasted =
            paster.paste(places, (train, others), PAIRS, progress).map_err(|error| match error {
                Error::Unusable(cause) => Error::Config(format!(
                    "the mark {id} of {class}, as on {}, cannot be ignored: {cause}",
                    places[0].image
                )),
                other => other,
            })?;
        // Pairs of whole pictures, and of their boxes, within which the mark is larger or cut.
        let encoder = paster.encoder.with_context(&progress.silent());
        let changed = encoder.look_again(
            inputs.subject.cropped(),
            &pasted.pictures,
            pasted.signals.clone(),
        )?;
        let shift = |to: &Signals, from: &Signals| {
            let from = Signals::new(from.embeddings.select(Axis(0), &pasted.hosts), None);
            &projection.apply(to).embeddings - &projection.apply(&from).embeddings
        };
        let shifts = concatenate![
            Axis(0),
            shift(changed.whole(), &given.signals),
            shift(&changed, &dataset.train.signals)
        ];
        let hosts = RegionSet::read(train.signals.regions()?, &pasted.hosts, centre.view())?;
        let echoes = pasted.regions.marks(&hosts, |_| true, ECHOES).into_iter();
        let echoes = echoes.filter(|(gap, _)| *gap > ECHO_GAP);
        let count = DIRECTIONS.min(centre.len().div_ceil(DIMENSIONS_PER_DIRECTION));
        // All rows have the embeddings' width.
        let _ = projection
            .directions
            .append(Axis(0), principal_directions(shifts.view(), count).view());
        for mark in echoes.map(|(_, echo)| echo).chain([pasted.mark]) {
            let _ = projection.marks.push_row(mark.view());
        }
        (paster.train, paster.projection) =
            (given.projected(Some(&projection)), Some(projection.clone()));
        stage.advance(1)?;
    }
    if projection.directions.is_empty() {
        Err(Unusable::MarkIsEverywhere.into())
    } else {
        Ok(Some(projection))
    }
}
