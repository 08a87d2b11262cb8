//! Explains pictures that the run has not seen, and keeps the user's own pictures in memory.

use std::sync::Arc;

use explain_model::{Explanation, Model};
use explain_pixels::thumbnail;
use explain_run::{CachedEncoder, Predictor};
use image_sets::{Edges, Picture, WHOLE};
use itertools::Itertools;
use minijinja::{Value, context};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::case::{Case, UPLOAD_PREFIX, Upload};
use super::state::InspectorState;
use crate::http::Reply;
use crate::site::request::Request;
use crate::site::sync::{locked, on_own_threads};
use crate::site::thumbnails::PICTURE_SIDE;

/// Explains the picture in the request's body, and keeps it.
pub(super) fn add(state: &InspectorState, request: &Request) -> Reply<Value> {
    let model = &state.run.model;
    let name = request.text("name").unwrap_or("your picture");

    let picture = model.adapt(&[Picture::from_bytes(name, &request.body)]).remove(0);
    let case = explain(state, model, &picture, None)?;
    let upload = Some(Upload { picture, bytes: request.body.len() });
    let case = Arc::new(Case { upload, ..case });

    let id = upload_id(state, name, &request.body);
    state.uploads.insert(id.clone(), case.clone());
    Ok(context! { id, explanation => case.why })
}

/// Lists the uploads, newest first.
pub(super) fn list(state: &InspectorState, _: &Request) -> Reply<Value> {
    let mut uploads = Vec::new();

    for (id, case) in state.uploads.entries() {
        uploads.push(context! {
            id,
            name => case.why.image,
            answer => predicted_names(&case.why),
            probability => case.why.confidence(),
            unfamiliar => case.why.unfamiliar,
        });
    }
    Ok(context! { uploads })
}

/// Explains a picture with the run's model or a fold's. It judges the box with these `edges`, or
/// else the box that the model chooses. The case keeps only a small copy of the picture.
pub(super) fn explain(
    state: &InspectorState,
    model: &Arc<Model>,
    picture: &Picture,
    edges: Option<Edges>,
) -> Reply<Case> {
    let why = with_predictor(state, model, |predictor| match edges {
        Some(edges) => predictor.explain_box(picture, edges),
        None => predictor.explain(std::slice::from_ref(picture))?.remove(0),
    })?;
    Ok(Case { why, picture: small_copy(picture), upload: None, file_hash: None, trial: None })
}

/// Returns one of a model's answers about a picture, with a fall for each of its words.
pub(super) fn check(
    state: &InspectorState,
    model: &Arc<Model>,
    picture: &Picture,
    answer: &Explanation,
) -> Reply<Explanation> {
    with_predictor(state, model, |predictor| predictor.check(picture, answer.clone()))
}

/// Runs `work` with a predictor for the run's model or a fold's.
fn with_predictor(
    state: &InspectorState,
    model: &Arc<Model>,
    work: impl FnOnce(&Predictor) -> explain_base::Result<Explanation> + Send,
) -> Reply<Explanation> {
    let mut slot = locked(&state.predictor);
    let of_run = loaded_predictor(state, &mut slot)?;

    // All the models of a run have the same encoder, so its weights are loaded once.
    let quiet = state.context.only_progress(false);
    let predictor = Predictor::with_encoder(model.clone(), of_run.encoder(), &quiet)?;
    on_own_threads(|| work(&predictor))
}

/// Returns the run's encoder, which leaves nothing of what it embeds on the disk.
pub(super) fn encoder(state: &InspectorState) -> Reply<CachedEncoder> {
    let mut slot = locked(&state.predictor);
    let encoder = loaded_predictor(state, &mut slot)?.encoder();
    Ok(encoder.with_context(&state.context.only_progress(false)))
}

fn loaded_predictor<'a>(
    state: &InspectorState,
    slot: &'a mut Option<Predictor>,
) -> Reply<&'a Predictor> {
    if let Some(predictor) = slot {
        return Ok(predictor);
    }

    let model = state.run.model.clone();
    Ok(slot.insert(Predictor::for_uploads(model, state.encoder.as_deref(), &state.context)?))
}

fn small_copy(picture: &Picture) -> Option<Picture> {
    let (_, bytes, _) = thumbnail::encode(picture, WHOLE, PICTURE_SIDE)?;
    Some(Picture::from_bytes(picture.name(), &bytes))
}

/// The id is a hash of the run, the name and the file. So an address never comes to mean another
/// picture, whatever is uploaded or restarted in between.
fn upload_id(state: &InspectorState, name: &str, file: &[u8]) -> String {
    let seed = xxh3_64_with_seed([&state.id, name].concat().as_bytes(), 0);
    let short_hash = xxh3_64_with_seed(file, seed) >> 16;

    format!("{UPLOAD_PREFIX}{short_hash}")
}

/// Returns the predicted class, or the predicted labels with commas between them.
fn predicted_names(why: &Explanation) -> String {
    match &why.predictions {
        Some(labels) => labels.iter().map(|label| &label.prediction).join(", "),
        None => why.prediction.clone(),
    }
}
