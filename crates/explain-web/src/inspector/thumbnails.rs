//! Draws the run's pictures one at a time, which bounds the memory, and keeps what it drew.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use axum::body::Bytes;
use image_sets::{Edges, Picture};
use serde::Serialize;

use crate::run::thumbnail;

const KEPT_BYTES: usize = 128 << 20;

/// Why a picture cannot stand beside its explanation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Fault {
    Missing,
    Changed,
}

/// A picture's name, its file's size and time, and the box and the side that it is drawn with.
type Key = (String, Option<(u64, SystemTime)>, [u32; 4], u32);

#[derive(Clone)]
pub(super) struct Drawing {
    pub kind: &'static str,
    pub bytes: Bytes,
    content: u64,
}

#[derive(Default)]
pub(super) struct ThumbnailCache {
    turn: Mutex<()>,
    /// With the sum of their sizes.
    kept: Mutex<(HashMap<Key, Drawing>, usize)>,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ThumbnailCache {
    /// `content` is the hash that the run noted, if it did.
    pub(super) fn draw(
        &self,
        picture: &Picture,
        content: Option<u64>,
        edges: Edges,
        side: u32,
    ) -> Result<Drawing, Fault> {
        let about = picture.path().and_then(|path| path.metadata().ok());
        let stamp = about.and_then(|about| Some((about.len(), about.modified().ok()?)));
        let key = (picture.name().to_owned(), stamp, edges.map(f32::to_bits), side);
        let recall = || locked(&self.kept).0.get(&key).filter(|_| stamp.is_some()).cloned();
        let drawing = recall().or_else(|| {
            let _turn = locked(&self.turn);
            recall().or_else(|| {
                let content = picture.read().ok()?.hash() as u64;
                let (kind, bytes, _) = thumbnail::encode(picture, edges, side)?;
                Some(self.keep(key.clone(), Drawing { kind, bytes: bytes.into(), content }))
            })
        });
        let drawing = drawing.ok_or(Fault::Missing)?;
        let is_same = content.is_none_or(|noted| noted == drawing.content);
        if is_same { Ok(drawing) } else { Err(Fault::Changed) }
    }

    fn keep(&self, key: Key, drawing: Drawing) -> Drawing {
        let mut kept = locked(&self.kept);
        if kept.1 > KEPT_BYTES {
            *kept = Default::default();
        }
        kept.1 += drawing.bytes.len();
        kept.0.insert(key, drawing.clone());
        drawing
    }
}
