//! Tells a class's own thing, such as the can in a picture of metal, from a mark that only comes with it.

use ndarray::{ArrayView1, Axis};

use super::search::cosines_to;
use crate::Result;
use crate::dataset::{Examples, Inputs};
use explain_model::{MARK_COSINE, argmax};
use explain_numeric::{centred, share};

const PICTURES: usize = 40;
/// Below this, a name means nothing to the encoder, and its best region is any.
const LEAST_COSINE: f32 = 0.12;

/// Whether, in most pictures that show the mark, it looks over half as much like the class's name as any region does.
pub(super) fn is_the_class(
    inputs: &Inputs,
    train: &Examples,
    (class, mark): (usize, ArrayView1<f32>),
    centre: ArrayView1<f32>,
) -> Result<bool> {
    let name = inputs.dataset.classes.words.iter().find(|(_, label)| *label == class);
    let (Some((name, _)), Some(encoder), Some(known)) =
        (name, &inputs.encoder, &inputs.method.calibration)
    else {
        return Ok(false);
    };
    let (direction, mut votes) = (
        centred(encoder.texts(std::slice::from_ref(name))?.view(), known.text_mean.view()),
        Vec::new(),
    );
    for row in (0..train.len()).filter(|&row| train.labels[row] == class).take(PICTURES) {
        let regions = train.signals.regions()?.get(row)?;
        let (to_mark, to_name) = (
            cosines_to(mark.insert_axis(Axis(0)), &regions, centre),
            cosines_to(direction.view(), &regions, known.region_mean.view()),
        );
        let (shown, named) = (argmax(to_mark.column(0)), to_name[[argmax(to_name.column(0)), 0]]);
        votes.extend(
            (to_mark[[shown, 0]] > MARK_COSINE)
                .then(|| to_name[[shown, 0]] >= LEAST_COSINE.max(0.55 * named)),
        );
    }
    Ok(share(votes.into_iter()) > 0.5)
}
