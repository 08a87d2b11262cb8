//! The user's own pictures, which are explained and kept only in memory.

use std::collections::BTreeMap;
use std::sync::Mutex;

use image_sets::Picture;
use minijinja::{Value, context};

use super::image::Subject;
use super::request::{Refusal, Reply, Request};
use super::{Site, aside, locked};
use crate::Predictor;
use crate::views::thumbnail;

pub(super) const KEPT_SIDE: u32 = 640;
const KEPT_UPLOADS: usize = 200;

#[derive(Default)]
pub(super) struct Uploads {
    encoder: Option<String>,
    /// Loaded at the first upload. Its lock also makes uploads take turns, which bounds their memory.
    predictor: Mutex<Option<Predictor>>,
    kept: Mutex<BTreeMap<usize, Subject>>,
}

impl Uploads {
    pub(super) fn new(encoder: Option<&str>) -> Self {
        Self { encoder: encoder.map(String::from), ..Self::default() }
    }

    pub(super) fn get(&self, number: usize) -> Option<Subject> {
        locked(&self.kept).get(&number).cloned()
    }
}

pub(super) fn add(site: &Site, request: &Request) -> Reply<Value> {
    let Site { run, uploads, context, .. } = site;
    let name = request.text("name").unwrap_or("your picture");
    let picture = [Picture::from_bytes(name, &request.body)];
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
        code: run.code_of(&why).ok_or_else(|| Refusal::missing("concept"))?,
        label: None,
        unfamiliar: why.unfamiliar,
        upload: thumbnail::encode(&picture[0], KEPT_SIDE)
            .map(|(_, bytes)| Picture::from_bytes(name, &bytes)),
    };
    let mut kept = locked(&uploads.kept);
    let number = kept.last_key_value().map_or(0, |(last, _)| last + 1);
    kept.insert(number, subject);
    kept.retain(|&older, _| number - older < KEPT_UPLOADS);
    Ok(context! { id => format!("u{number}"), explanation => why })
}
