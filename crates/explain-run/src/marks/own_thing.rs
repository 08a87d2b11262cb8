//! Tells a class's own thing, such as the can in a picture of metal, from a mark that only comes
//! with the class.

use std::collections::BTreeSet;

use explain_base::{Progress, Result};
use explain_model::{Examples, MARK_COSINE, Recipe, argmax, cosines_to, mean_region};
use explain_numeric::{centred, share};
use ndarray::{ArrayView1, Axis};

use super::candidates::candidates;
use super::params::MARKS;

/// The classes that have a strong candidate for a mark which is not their own thing. This embeds no
/// picture, so every run can afford it.
pub(crate) fn strongly_marked_classes(
    train: &Examples,
    recipe: &Recipe,
    progress: &Progress,
) -> Result<BTreeSet<usize>> {
    let train = &train.whole();
    let centre = mean_region(train.signals.regions()?, train.len())?;

    let mut marked = BTreeSet::new();
    for found in candidates(train, centre.view(), MARKS.strong_gap, progress)? {
        if !is_own_thing(found.region.view(), found.class, train, centre.view(), recipe)? {
            marked.insert(found.class);
        }
    }
    Ok(marked)
}

/// Whether, in most pictures that show it, the mark is about as much like the class's name as any
/// region is. `centre` is the mean region, on which the mark is centred.
pub(super) fn is_own_thing(
    mark: ArrayView1<f32>,
    class: usize,
    train: &Examples,
    centre: ArrayView1<f32>,
    recipe: &Recipe,
) -> Result<bool> {
    let index = train.truth.task().named_classes().binary_search(&class);
    let Some(name) = index.ok().and_then(|index| recipe.spoken_name(index)) else {
        return Ok(false);
    };
    let (Some(encoder), Some(calibration)) = (&recipe.encoder, &recipe.calibration) else {
        return Ok(false);
    };
    let name = encoder.embed_texts(std::slice::from_ref(name))?;
    let name = centred(name.view(), calibration.text_mean.view());

    let mut votes = Vec::new();
    for row in train.truth.rows_of(class).into_iter().take(MARKS.own_thing_pictures) {
        let regions = train.signals.regions()?.get(row)?;
        let to_mark = cosines_to(mark.insert_axis(Axis(0)), &regions, centre).remove_axis(Axis(1));
        let marked_region = argmax(to_mark.view());
        if to_mark[marked_region] <= MARK_COSINE {
            continue;
        }

        let to_name = cosines_to(name.view(), &regions, calibration.region_mean.view());
        let to_name = to_name.column(0);
        let needed = MARKS.min_name_cosine.max(MARKS.own_thing_share * to_name[argmax(to_name)]);
        votes.push(to_name[marked_region] >= needed);
    }
    Ok(share(votes.into_iter()) > 0.5)
}
