//! The routes that give pictures and figures.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use image_sets::Picture;
use minijinja::context;

use super::gallery::{Drawing, Fault};
use super::request::Request;
use super::site::{PICTURE_SIDE, Site, TILE_SIDE};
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

pub(super) fn of_image(site: &Site, request: &Request) -> Reply<Response> {
    let subject = image::subject(site, request)?;
    let draw = |side| site.draw(subject.picture.as_ref(), subject.content, side);
    let why = || {
        image::code_as_asked(&subject, site, request)
            .map(|code| image::explain(&subject, site, &code))
    };
    let picture = || {
        draw(PICTURE_SIDE).ok().map(|drawing| Picture::from_bytes(&subject.name, &drawing.bytes))
    };
    let svg = || why().map(|why| why.to_svg_with(picture().as_ref(), &site.run.model));
    match request.text("file").unwrap_or_default() {
        "tile" => picture_or_sign(draw(TILE_SIDE)),
        "picture" => picture_or_sign(draw(PICTURE_SIDE)),
        "explanation.json" => Ok(json(&why()?)),
        "explanation.svg" => Ok(typed("image/svg+xml", svg()?)),
        "explanation.png" => {
            let (painter, mut png) =
                (site.painter.get_or_init(|| Painter::new(&site.context)), Vec::new());
            painter.write_png(&svg()?, &mut png).map_err(Refusal::failure)?;
            Ok(typed("image/png", png))
        }
        _ => Err(Refusal::missing("file")),
    }
}

pub(super) fn of_anchor(site: &Site, request: &Request) -> Reply<Response> {
    let anchors = &site.run.metrics.anchors;
    let names = &anchors[request.required_place("concept", anchors)?].images;
    picture_or_sign(site.draw(
        site.run.pictures.get(&names[request.required_place("anchor", names)?]),
        None,
        TILE_SIDE,
    ))
}

pub(super) fn of_training(site: &Site, request: &Request) -> Reply<Response> {
    let side = match request.text("file") {
        Some("tile") => TILE_SIDE,
        Some("picture") => PICTURE_SIDE,
        _ => return Err(Refusal::missing("file")),
    };
    let embedded = audit::embedded(site)?;
    let (split, row) = audit::picture_at(&embedded.data, request)?;
    picture_or_sign(site.draw(split.picture(row), split.contents.get(row).copied(), side))
}
