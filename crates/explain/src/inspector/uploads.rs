//! The user's own pictures, which are explained and kept only in memory.

use image_sets::Picture;
use minijinja::{Value, context};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::gallery::locked;
use super::request::Request;
use super::site::{PICTURE_SIDE, Site, Subject, aside};
use crate::Predictor;
use crate::model::Novelty;
use crate::views::thumbnail;
use crate::web::{Refusal, Reply};

const KEPT_UPLOADS: usize = 200;

pub(super) fn add(site: &Site, request: &Request) -> Reply<Value> {
    let Site { run, uploads, context, .. } = site;
    let name = request.text("name").unwrap_or("your picture");
    let picture = [run.model.adapt(Picture::from_bytes(name, &request.body))];
    let mut slot = locked(&uploads.predictor);
    let predictor = match &mut *slot {
        Some(predictor) => predictor,
        empty => {
            empty.insert(Predictor::new(run.model.clone(), uploads.encoder.as_deref(), context)?)
        }
    };
    let why = aside(|| predictor.explain(&picture)?.remove(0))?;
    let subject = Subject {
        name: name.into(),
        code: run.model.code_reader()(&why).ok_or_else(|| Refusal::missing("concept"))?,
        label: None,
        content: None,
        novelty: Novelty::of(&why),
        picture: thumbnail::encode(&picture[0], PICTURE_SIDE)
            .map(|(_, bytes)| Picture::from_bytes(name, &bytes)),
    };
    // An address never comes to mean another picture, whatever was uploaded or restarted in between.
    let seed = xxh3_64_with_seed([site.id.as_str(), name].concat().as_bytes(), 0);
    let id = format!("u{}", xxh3_64_with_seed(&request.body, seed) >> 16);
    let mut kept = locked(&uploads.kept);
    kept.retain(|(own, _)| *own != id);
    kept.push_front((id.clone(), subject));
    kept.truncate(KEPT_UPLOADS);
    Ok(context! { id, explanation => why })
}
