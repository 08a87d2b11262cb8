//! Each view is a page, and the same values as JSON under `/api`.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use image_sets::Picture;
use minijinja::{Value, context};
use serde::Serialize;

use super::request::{Refusal, Reply, Request};
use super::{Site, fix, guard, image, lists, uploads};
use crate::views::figure::Painter;
use crate::views::{fill, thumbnail};

const MAX_UPLOAD_MIB: usize = 64;
const TILE_SIDE: u32 = 240;
const SCRIPT: &str = include_str!("../views/templates/inspector/script.js");

type View = fn(&Site, &Request) -> Reply<Value>;
type Route = MethodRouter<Arc<Site>>;

pub(super) fn router(site: Arc<Site>) -> Router {
    let views: [(&str, &str, View); 7] = [
        ("/images", "images", lists::images),
        ("/images/{image}", "image", image::view),
        ("/classes", "classes", lists::classes),
        ("/classes/{class}", "class", lists::class),
        ("/concepts", "concepts", lists::concepts),
        ("/concepts/{concept}", "concept", lists::concept),
        ("/fix", "fix", fix::view),
    ];
    let mut router = Router::new();
    for (path, template, view) in views {
        router = router
            .route(path, page(template, view))
            .route(&format!("/api{path}"), api(MethodFilter::GET, view));
    }
    router
        .route("/", page("images", lists::images))
        .route("/api/run", api(MethodFilter::GET, |site, _| Ok(about(site))))
        .route("/api/uploads", api(MethodFilter::POST, uploads::add))
        .route("/api/refit", api(MethodFilter::POST, fix::refit))
        .route("/api/save", api(MethodFilter::POST, fix::save))
        .route("/images/{image}/{file}", route(MethodFilter::GET, image_file, refuse_in_json))
        .route(
            "/concepts/{concept}/anchors/{anchor}",
            route(MethodFilter::GET, anchor_picture, refuse_in_json),
        )
        .route(
            "/script.js",
            get(|| async { ([(header::CONTENT_TYPE, "text/javascript")], SCRIPT) }),
        )
        .fallback(page("refusal", |_, _| Err(Refusal::missing("page"))))
        .layer(DefaultBodyLimit::max(MAX_UPLOAD_MIB << 20))
        .layer(axum::middleware::from_fn(guard::guard))
        .with_state(site)
}

/// Answers on a thread that may block.
fn route(
    method: MethodFilter,
    answer: impl Fn(&Site, &Request) -> Reply<Response> + Copy + Send + Sync + 'static,
    refuse: fn(&Site, Refusal) -> Response,
) -> Route {
    type Values = HashMap<String, String>;
    on(
        method,
        async move |State(site): State<Arc<Site>>,
                    Path(parts): Path<Values>,
                    Query(mut values): Query<Values>,
                    body: Result<Bytes, BytesRejection>| {
            values.extend(parts);
            let body = body.map_err(|cause| {
                Refusal(
                    cause.status(),
                    format!("the upload is cut short, or past the limit of {MAX_UPLOAD_MIB} MiB"),
                )
            });
            let work = move || {
                body.and_then(|body| answer(&site, &Request { values, body }))
                    .unwrap_or_else(|refusal| refuse(&site, refusal))
            };
            tokio::task::spawn_blocking(work).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
        },
    )
}

fn page(template: &'static str, view: View) -> Route {
    let refuse = |site: &Site, Refusal(status, problem)| {
        (status, html(site, "refusal", context! { problem })).into_response()
    };
    route(
        MethodFilter::GET,
        move |site, request| Ok(html(site, template, view(site, request)?)),
        refuse,
    )
}

fn api(method: MethodFilter, view: View) -> Route {
    route(method, move |site, request| Ok(json(&view(site, request)?)), refuse_in_json)
}

fn about(site: &Site) -> Value {
    let run = &site.run;
    context! {
        name => run.name(), accuracy => run.accuracy, classes => run.model.classes,
        images => run.outcomes.len(), has_pictures => run.has_pictures(),
    }
}

fn html(site: &Site, template: &str, view: Value) -> Response {
    let page = fill(
        &format!("inspector/{template}.html"),
        context! { run => about(site), template, ..view },
    );
    page.map(Html)
        .map_err(|cause| (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()))
        .into_response()
}

fn json(value: &impl Serialize) -> Response {
    let text = serde_json::to_string(value).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
    ([(header::CONTENT_TYPE, "application/json")], text).into_response()
}

fn refuse_in_json(_: &Site, Refusal(status, error): Refusal) -> Response {
    (status, json(&context! { error })).into_response()
}

fn typed(kind: &'static str, bytes: impl Into<Bytes>) -> Response {
    ([(header::CONTENT_TYPE, kind)], bytes.into()).into_response()
}

/// A picture is always decoded and drawn again, so no file's bytes are ever passed on.
fn redrawn(picture: Option<Picture>, side: u32) -> Reply<Response> {
    let (kind, bytes) = picture
        .and_then(|picture| thumbnail::encode(&picture, side))
        .ok_or_else(|| Refusal::missing("picture"))?;
    Ok(typed(kind, bytes))
}

fn image_file(site: &Site, request: &Request) -> Reply<Response> {
    let subject = image::Subject::find(site, request)?;
    let why = || subject.code_as_asked(site, request).map(|code| subject.explain(site, &code));
    let svg = || why().map(|why| why.to_svg(subject.picture(site).as_ref()));
    match request.text("file").unwrap_or_default() {
        "tile" => redrawn(subject.picture(site), TILE_SIDE),
        "picture" => redrawn(subject.picture(site), uploads::KEPT_SIDE),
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

fn anchor_picture(site: &Site, request: &Request) -> Reply<Response> {
    let names = &site.run.anchors[request.required_place("concept", &site.run.anchors)?].images;
    redrawn(
        site.run.picture(&names[request.required_place("anchor", names)?], &site.context),
        TILE_SIDE,
    )
}
