//! The user's own pictures, which are explained and kept only in memory.

use image_sets::Picture;
use minijinja::{Value, context};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::request::Request;
use super::state::{Case, InspectorState, PICTURE_SIDE, on_own_threads};
use super::thumbnails::locked;
use crate::Predictor;
use crate::run::thumbnail;
use crate::web::Reply;

const KEPT_UPLOADS: usize = 200;

pub(super) fn add(
    InspectorState { id, run, uploads, context, .. }: &InspectorState,
    request: &Request,
) -> Reply<Value> {
    let name = request.text("name").unwrap_or("your picture");
    let picture = run.model.adapt(&[Picture::from_bytes(name, &request.body)]);
    let mut slot = locked(&uploads.predictor);
    let open = || Predictor::for_uploads(run.model.clone(), uploads.encoder.as_deref(), context);
    let predictor = match &mut *slot {
        Some(predictor) => predictor,
        empty => empty.insert(open()?),
    };
    let why = on_own_threads(|| predictor.explain(&picture)?.remove(0))?;
    let picture = thumbnail::encode(&picture[0], PICTURE_SIDE)
        .map(|(_, bytes, _)| Picture::from_bytes(name, &bytes));
    // An address never comes to mean another picture, whatever was uploaded or restarted in between.
    let seed = xxh3_64_with_seed([id, name].concat().as_bytes(), 0);
    let (id, mut kept) =
        (format!("u{}", xxh3_64_with_seed(&request.body, seed) >> 16), locked(&uploads.kept));
    kept.retain(|(earlier, _)| *earlier != id);
    kept.push_front((id.clone(), Case { why: why.clone(), picture, content: None }));
    kept.truncate(KEPT_UPLOADS);
    Ok(context! { id, explanation => why })
}
