//! Learns how a mark moves an embedding, from pairs of pictures with and without it. A projection
//! then removes those directions.

use explain_base::{Error, Progress, Result, Unusable};
use explain_numeric::principal_directions;
use ndarray::{Array1, Array2, Axis, concatenate};

use super::pasting::{Lifted, Pasted, Paster};
use super::search::RegionSet;
use crate::embedder::Embedder;
use crate::examples::Examples;
use crate::fixes::IgnoredMark;
use crate::preprocessing::Preprocessing;
use crate::projection::Projection;
use crate::signals::Signals;

struct RemovalParams {
    /// A mark is pasted on this many pictures.
    pairs: usize,
    /// At most this many directions are removed for each mark.
    max_directions: usize,
    /// A narrow embedding loses at most one direction for this many of its dimensions.
    dimensions_per_direction: usize,
    /// The encoder keeps a summary of the picture in empty patches, so a mark also changes regions
    /// far from it. At most this many such echoes of a mark are removed too.
    max_echoes: usize,
    /// An echo must match the pasted pictures better than their originals by this much, as a
    /// cosine.
    min_echo_gap: f32,
}

const PARAMS: RemovalParams = RemovalParams {
    pairs: 32,
    max_directions: 8,
    dimensions_per_direction: 8,
    max_echoes: 6,
    min_echo_gap: 0.3,
};

/// Learns the projection that removes `marks`. Each is learnt with the ones before it gone.
///
/// `train` must have been cropped by `preprocessing`.
pub(crate) fn learn_projection(
    marks: &[IgnoredMark],
    train: &Examples,
    preprocessing: &Preprocessing,
    encoder: &dyn Embedder,
    progress: &Progress,
) -> Result<Projection> {
    let mut paster = Paster::new(train, encoder, None)?;
    let wholes = paster.train.clone();
    let no_rows = Array2::zeros((0, paster.centre.len()));
    let mut projection =
        Projection { directions: no_rows.clone(), marks: no_rows, centre: paster.centre.clone() };

    let stage = progress.stage("ignoring marks", marks.len());
    for mark in marks {
        let lifted = lift_for_other_classes(&paster, mark)?;
        let pasted = paster.paste(&lifted, &paster.train, lifted.hosts(PARAMS.pairs))?;

        // A crop enlarges a mark or cuts it, so the pairs are compared both whole and cropped.
        let encoder = Some(paster.encoder.as_ref());
        let marked = preprocessing.crop(&pasted.pictures, pasted.signals.clone(), encoder)?;
        let shifts = concatenate![
            Axis(0),
            shifts(&projection, &wholes.signals, &pasted.hosts, marked.whole()),
            shifts(&projection, &train.signals, &pasted.hosts, &marked)
        ];

        let affordable = shifts.ncols().div_ceil(PARAMS.dimensions_per_direction);
        let directions = principal_directions(shifts.view(), PARAMS.max_directions.min(affordable));
        projection.directions = concatenate![Axis(0), projection.directions, directions];

        for region in echoes(&paster, &pasted)?.into_iter().chain([lifted.region]) {
            projection.marks = concatenate![Axis(0), projection.marks, region.insert_axis(Axis(0))];
        }

        paster.train = wholes.projected(Some(&projection));
        paster.projection = Some(projection.clone());
        stage.advance(1)?;
    }

    if projection.directions.is_empty() {
        return Err(Unusable::MarkIsEverywhere.into());
    }
    Ok(projection)
}

fn lift_for_other_classes(paster: &Paster, mark: &IgnoredMark) -> Result<Lifted> {
    let train = &paster.train;
    let class = train.truth.task().class_named(&mark.class);
    let is_other = |&row: &usize| class.is_none_or(|class| train.truth.lacks(row, class));
    let others = (0..train.len()).filter(is_other).collect();

    match paster.lift(&mark.places, train, others) {
        Err(Error::Unusable(cause)) => {
            let example = mark.places.first().map_or("no picture", |place| &place.image);
            Err(Error::Config(format!(
                "the mark {} of {}, as on {example}, cannot be ignored: {cause}",
                mark.id, mark.class
            )))
        }
        result => result,
    }
}

/// How far pasting moved each host's embedding, after the projection that is learnt so far.
fn shifts(
    projection: &Projection,
    originals: &Signals,
    hosts: &[usize],
    marked: &Signals,
) -> Array2<f32> {
    let before = Signals::new(originals.embeddings.select(Axis(0), hosts), None);
    &projection.apply(marked).embeddings - &projection.apply(&before).embeddings
}

/// The regions that the pasted pictures have and their originals lack.
fn echoes(paster: &Paster, pasted: &Pasted) -> Result<Vec<Array1<f32>>> {
    let source = paster.train.signals.regions()?;
    let originals = RegionSet::read(source, &pasted.hosts, paster.centre.view())?;

    let found = pasted.regions.marks(&originals, |_| true, PARAMS.max_echoes);
    let clear = found.into_iter().filter(|(gap, _)| *gap > PARAMS.min_echo_gap);
    Ok(clear.map(|(_, region)| region).collect())
}
