//! The routes that give pictures and figures.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use image_sets::{Picture, WHOLE};
use minijinja::context;

use super::request::Request;
use super::state::{InspectorState, PICTURE_SIDE, TILE_SIDE};
use super::thumbnails::{Drawing, Fault};
use super::{audit, image};
use crate::views::{Painter, fill};
use crate::web::{Refusal, Reply, json, typed};

/// A picture that is not the run's gives way to a sign that says so.
fn picture_or_sign(drawing: Result<Drawing, Fault>) -> Reply<Response> {
    match drawing {
        Ok(Drawing { kind, bytes, .. }) => Ok(typed(kind, bytes)),
        Err(fault) => {
            let sign = fill("inspector/sign.svg", context! { fault }).map_err(Refusal::failure)?;
            Ok((StatusCode::NOT_FOUND, typed("image/svg+xml", sign)).into_response())
        }
    }
}

pub(super) fn of_image(state: &InspectorState, request: &Request) -> Reply<Response> {
    let case = image::case(state, request)?;
    let draw = |edges, side| state.draw(case.picture.as_ref(), case.content, edges, side);
    let (model, examples) = state.run.source_of(&case.why);
    let why = || image::as_asked(&case.why, model, request);
    let picture = || {
        draw(WHOLE, PICTURE_SIDE)
            .ok()
            .map(|drawing| Picture::from_bytes(&case.why.image, &drawing.bytes))
    };
    let svg = || why().map(|why| why.to_svg(picture().as_ref(), examples));
    match request.text("file").unwrap_or_default() {
        "tile" => picture_or_sign(draw(case.why.edges, TILE_SIDE)),
        "picture" => picture_or_sign(draw(case.why.edges, PICTURE_SIDE)),
        "explanation.json" => Ok(json(&why()?)),
        "explanation.svg" => Ok(typed("image/svg+xml", svg()?)),
        "explanation.png" => {
            let painter = state.painter.get_or_init(|| Painter::new(&state.context));
            Ok(typed("image/png", painter.png(&svg()?).map_err(Refusal::failure)?))
        }
        _ => Err(Refusal::missing("file")),
    }
}

pub(super) fn of_anchor(state: &InspectorState, request: &Request) -> Reply<Response> {
    let anchors = &state.run.metrics.provenance.anchors;
    let names = &anchors[request.required_index("concept", anchors)?].images;
    let name = &names[request.required_index("anchor", names)?];
    picture_or_sign(state.draw(
        state.run.pictures.get(name),
        None,
        state.run.training_boxes()(name),
        TILE_SIDE,
    ))
}

pub(super) fn of_training(state: &InspectorState, request: &Request) -> Reply<Response> {
    let side = match request.text("file") {
        Some("tile") => TILE_SIDE,
        Some("picture") => PICTURE_SIDE,
        _ => return Err(Refusal::missing("file")),
    };
    let prepared = audit::prepared(state)?;
    let (split, row) = audit::picture_at(&prepared.inputs.dataset, request)?;
    picture_or_sign(state.draw(
        split.pictures.get(row),
        split.contents.get(row).copied(),
        split.signals.edges(row),
        side,
    ))
}
