//! Draws small copies of the run's pictures, and caches them.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::SystemTime;

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use explain_pixels::thumbnail;
use image_sets::{Edges, Picture};
use minijinja::context;
use serde::Serialize;

use super::request::Request;
use super::sync::locked;
use crate::http::{Refusal, Reply, with_media_type};
use crate::views::fill;

/// A picture is drawn at this size in a list, and at this size on its own page.
pub(crate) const TILE_SIDE: u32 = 240;
pub(crate) const PICTURE_SIDE: u32 = 640;

/// The cache is emptied when it grows past this size.
const MAX_CACHED_BYTES: usize = 128 << 20;

/// The reason why a picture cannot be shown beside its explanation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Fault {
    /// The file is gone, or it cannot be read as a picture.
    Missing,
    /// The file is no longer the one that the run explained.
    Changed,
}

/// An encoded thumbnail.
#[derive(Clone)]
pub(crate) struct Drawing {
    pub media_type: &'static str,
    pub bytes: Bytes,
    /// This is the hash of the file that the thumbnail was drawn from.
    source_hash: u64,
}

/// Everything that a thumbnail depends on.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    name: String,
    file_size: u64,
    modified: SystemTime,
    /// The box's edges are kept as bits, because floats cannot be hashed.
    edges: [u32; 4],
    side: u32,
}

impl Key {
    /// A picture with no file has no key, because nothing would tell when it has changed.
    fn of(picture: &Picture, edges: Edges, side: u32) -> Option<Self> {
        let metadata = picture.path()?.metadata().ok()?;

        Some(Self {
            name: picture.name().to_owned(),
            file_size: metadata.len(),
            modified: metadata.modified().ok()?,
            edges: edges.map(f32::to_bits),
            side,
        })
    }
}

#[derive(Default)]
struct Cached {
    drawings: HashMap<Key, Drawing>,
    total_bytes: usize,
}

#[derive(Default)]
pub(crate) struct ThumbnailCache {
    /// One picture is decoded at a time, because a large one takes hundreds of megabytes.
    decoding: Mutex<()>,
    cached: Mutex<Cached>,
}

impl ThumbnailCache {
    /// Draws a picture at most `side` pixels long, with the box `edges` outlined. It fails if the
    /// run recorded an `expected_hash`, and the file no longer has that hash.
    pub(crate) fn draw(
        &self,
        picture: &Picture,
        expected_hash: Option<u64>,
        edges: Edges,
        side: u32,
    ) -> Result<Drawing, Fault> {
        let drawing = self.find_or_draw(picture, edges, side).ok_or(Fault::Missing)?;

        match expected_hash {
            Some(hash) if hash != drawing.source_hash => Err(Fault::Changed),
            _ => Ok(drawing),
        }
    }

    fn find_or_draw(&self, picture: &Picture, edges: Edges, side: u32) -> Option<Drawing> {
        let key = Key::of(picture, edges, side);
        if let Some(drawing) = self.find(key.as_ref()) {
            return Some(drawing);
        }

        // Another request may have drawn the same picture while this one waited for its turn.
        let _turn = locked(&self.decoding);
        if let Some(drawing) = self.find(key.as_ref()) {
            return Some(drawing);
        }

        let source_hash = picture.read().ok()?.hash() as u64;
        let (media_type, bytes, _) = thumbnail::encode(picture, edges, side)?;
        let drawing = Drawing { media_type, bytes: bytes.into(), source_hash };

        if let Some(key) = key {
            self.insert(key, drawing.clone());
        }
        Some(drawing)
    }

    fn find(&self, key: Option<&Key>) -> Option<Drawing> {
        locked(&self.cached).drawings.get(key?).cloned()
    }

    fn insert(&self, key: Key, drawing: Drawing) {
        let mut cached = locked(&self.cached);
        if cached.total_bytes > MAX_CACHED_BYTES {
            *cached = Cached::default();
        }

        cached.total_bytes += drawing.bytes.len();
        cached.drawings.insert(key, drawing);
    }
}

/// Returns the size of the `file` that a request names.
pub(crate) fn side_asked_for(request: &Request) -> Reply<u32> {
    match request.text("file") {
        Some("tile") => Ok(TILE_SIDE),
        Some("picture") => Ok(PICTURE_SIDE),
        _ => Err(Refusal::not_found("file")),
    }
}

/// Responds with a picture, or with a small sign that says why the picture cannot be shown.
pub(crate) fn picture_or_sign(drawing: Result<Drawing, Fault>) -> Reply<Response> {
    match drawing {
        Ok(drawing) => Ok(with_media_type(drawing.media_type, drawing.bytes)),
        Err(fault) => {
            let sign = fill("site/sign.svg", context! { fault }).map_err(Refusal::internal)?;
            Ok((StatusCode::NOT_FOUND, with_media_type("image/svg+xml", sign)).into_response())
        }
    }
}
