//! Pictures that the run has not explained: the user's own, and any with its box moved or a part painted
//! over. They are kept only in memory.

use image_sets::{Edges, Picture, WHOLE};
use itertools::Itertools;
use minijinja::{Value, context};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::request::Request;
use super::state::{Case, InspectorState, PICTURE_SIDE, on_own_threads};
use super::thumbnails::locked;
use crate::run::thumbnail;
use crate::web::{Refusal, Reply};
use crate::{Explanation, Predictor};

const KEPT_UPLOADS: usize = 200;
const KEPT_WHAT_IFS: usize = 8;

/// By the box with these `edges`, or else as the model would. That is the run's, or a `fold`'s.
fn explain(
    InspectorState { run, uploads, context, .. }: &InspectorState,
    picture: Picture,
    (edges, fold): (Option<Edges>, Option<usize>),
) -> Reply<Case> {
    let mut slot = locked(&uploads.predictor);
    let open = || Predictor::for_uploads(run.model.clone(), uploads.encoder.as_deref(), context);
    let predictor = match &mut *slot {
        Some(predictor) => predictor,
        empty => empty.insert(open()?),
    };
    let model = fold.map_or(&run.model, |fold| &run.folds[fold].model);
    let predictor =
        Predictor::with_encoder(model.clone(), predictor.encoder(), &context.only_progress(false))?;
    let why = on_own_threads(|| match edges {
        Some(edges) => predictor.explain_box(&picture, edges),
        None => predictor.explain(std::slice::from_ref(&picture))?.remove(0),
    })?;
    let small = thumbnail::encode(&picture, WHOLE, PICTURE_SIDE);
    Ok(Case {
        why,
        picture: small.map(|(_, bytes, _)| Picture::from_bytes(picture.name(), &bytes)),
        content: None,
    })
}

pub(super) fn add(state: &InspectorState, request: &Request) -> Reply<Value> {
    let name = request.text("name").unwrap_or("your picture");
    let case = explain(
        state,
        state.run.model.adapt(&[Picture::from_bytes(name, &request.body)]).remove(0),
        (None, None),
    )?;
    // An address never comes to mean another picture, whatever was uploaded or restarted in between.
    let seed = xxh3_64_with_seed([&state.id, name].concat().as_bytes(), 0);
    let (id, mut kept) =
        (format!("u{}", xxh3_64_with_seed(&request.body, seed) >> 16), locked(&state.uploads.kept));
    kept.retain(|(earlier, _)| *earlier != id);
    kept.push_front((id.clone(), case.clone()));
    kept.truncate(KEPT_UPLOADS);
    Ok(context! { id, explanation => case.why })
}

/// The case with the request's `box` and its `cover`, if it gives any.
pub(super) fn looked_again(state: &InspectorState, case: Case, request: &Request) -> Reply<Case> {
    let (edges, covers) = (request.boxes("box")?.pop(), request.boxes("cover")?);
    let key = format!("{:?} {edges:?} {covers:?}", request.text("image"));
    if edges.is_none() && covers.is_empty() {
        return Ok(case);
    } else if let Some((_, known)) =
        locked(&state.uploads.what_ifs).iter().find(|(known, _)| *known == key)
    {
        return Ok(known.clone());
    }
    let picture = case
        .picture
        .filter(|picture| state.draw(Some(picture), case.content, WHOLE, PICTURE_SIDE).is_ok());
    let picture = picture.ok_or(Refusal::wrong(
        "this picture has changed or gone since the run, so it cannot be looked at again",
    ))?;
    let found = explain(
        state,
        covers.into_iter().fold(picture, |picture, edges| picture.covered(edges)),
        (edges, case.why.fold),
    )?
    .about(case.why.label_index);
    let case = Case {
        why: Explanation { label: case.why.label, what_if: true, fold: case.why.fold, ..found.why },
        ..found
    };
    let mut kept = locked(&state.uploads.what_ifs);
    kept.push_front((key, case.clone()));
    kept.truncate(KEPT_WHAT_IFS);
    Ok(case)
}

pub(super) fn list(state: &InspectorState, _: &Request) -> Reply<Value> {
    let card = |(id, Case { why, .. }): &(String, Case)| {
        let answer = why
            .predictions
            .as_deref()
            .unwrap_or(std::slice::from_ref(why))
            .iter()
            .map(|why| &why.prediction)
            .join(", ");
        context! { id, answer, name => why.image, probability => why.probability, unfamiliar => why.unfamiliar }
    };
    Ok(context! { uploads => Vec::from_iter(locked(&state.uploads.kept).iter().map(card)) })
}
