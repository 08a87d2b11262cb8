//! Each view is a page, and the same values as JSON under `/api`.

use std::collections::HashMap;
use std::sync::Arc;

use super::access::need_token;
use super::request::Request;
use super::state::InspectorState;
use super::thumbnails::locked;
use super::{audit, files, fix, image, lists, teach, uploads};
use crate::config::DataKind;
use crate::views::fill;
use crate::web::{Refusal, Reply, Token, json, only_local, protect, read_body, typed};
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use image_sets::Picture;
use minijinja::{Value, context};

const UPLOADS: &str = "/api/uploads";
const MAX_UPLOAD_MIB: usize = 64;
const MAX_EDITS_MIB: usize = 16;

macro_rules! scripts {
    ($($name:literal),*) => { [$((concat!("/", $name), include_str!(concat!("../views/templates/inspector/", $name)))),*] };
}

type View = fn(&InspectorState, &Request) -> Reply<Value>;
type Route = MethodRouter<Arc<InspectorState>>;

pub(super) fn router(state: Arc<InspectorState>, token: Token, port: u16) -> Router {
    let views: [(&str, &str, View); 10] = [
        ("/images", "images", lists::images),
        ("/images/{image}", "image", image::view),
        ("/classes", "classes", lists::classes),
        ("/classes/{class}", "class", lists::class),
        ("/concepts", "concepts", lists::concepts),
        ("/concepts/{concept}", "concept", lists::concept),
        ("/training", "training", audit::training),
        ("/training/{number}", "training_picture", audit::training_picture),
        ("/fix", "fix", fix::view),
        ("/teach", "teach", teach::view),
    ];
    let mut router = Router::new();
    for (path, template, view) in views {
        router = router.route(path, page(template, view));
        router = router.route(&format!("/api{path}"), api(MethodFilter::GET, view));
    }
    for (path, script) in scripts![
        "script.js",
        "page.js",
        "what_if.js",
        "uploads.js",
        "edits.js",
        "box.js",
        "refit.js",
        "teach.js"
    ] {
        router = router.route(path, get(async move || typed("text/javascript", script)));
    }
    let file = |answer: fn(&InspectorState, &Request) -> Reply<Response>| {
        route(MethodFilter::GET, answer, |_, refusal| refusal.into_response())
    };
    router
        .route("/", page("images", lists::images))
        .route("/uploads", page("uploads", uploads::list))
        .route("/audit", page("audit", audit::page))
        .route("/api/audit", api(MethodFilter::GET, audit::findings))
        .route("/api/run", api(MethodFilter::GET, |state, _| Ok(about(state))))
        .route(UPLOADS, api(MethodFilter::POST, uploads::add))
        .route("/api/refit", api(MethodFilter::POST, fix::refit))
        .route("/api/teach/next", api(MethodFilter::POST, teach::progress))
        .route("/api/save", api(MethodFilter::POST, fix::save))
        .route("/images/{image}/{file}", file(files::of_image))
        .route("/training/{number}/{file}", file(files::of_training))
        .route("/concepts/{concept}/anchors/{anchor}", file(files::of_anchor))
        .fallback(page("refusal", |_, _| Err(Refusal::missing("page"))))
        .layer(from_fn_with_state((token, port), need_token))
        .layer(from_fn(only_local))
        .layer(from_fn(protect))
        .with_state(state)
}

/// Answers on a thread that may block. A page says which run it is of, and is refused by another.
fn route(
    method: MethodFilter,
    answer: impl Fn(&InspectorState, &Request) -> Reply<Response> + Copy + Send + Sync + 'static,
    refuse: fn(&InspectorState, Refusal) -> Response,
) -> Route {
    type Values = HashMap<String, String>;
    on(
        method,
        async move |State(state): State<Arc<InspectorState>>,
                    Path(parts): Path<Values>,
                    Query(mut values): Query<Values>,
                    request: axum::extract::Request| {
            values.extend(parts);
            let is_upload = request.uri().path() == UPLOADS;

            let turn = is_upload.then(|| state.uploads.turn.clone().acquire_owned());
            let turn = if let Some(turn) = turn { turn.await.ok() } else { None };
            let mut body =
                read_body(request, if is_upload { MAX_UPLOAD_MIB } else { MAX_EDITS_MIB }).await;
            if values.get("run").is_some_and(|id| *id != state.id) {
                body = Err(Refusal(StatusCode::CONFLICT, "that page was of another run than the one that is served now; start again from the pictures".into()));
            }
            let work = move || {
                let _turn = turn;
                body.and_then(|body| answer(&state, &Request { values, body }))
                    .unwrap_or_else(|refusal| refuse(&state, refusal))
            };
            tokio::task::spawn_blocking(work).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
        },
    )
}

fn page(template: &'static str, view: View) -> Route {
    let refuse = |state: &InspectorState, Refusal(status, problem)| {
        (status, html(state, "refusal", context! { problem })).into_response()
    };
    let answer = move |state: &_, request: &_| Ok(html(state, template, view(state, request)?));
    route(MethodFilter::GET, answer, refuse)
}

fn api(method: MethodFilter, view: View) -> Route {
    let answer = move |state: &_, request: &_| Ok(json(&view(state, request)?));
    route(method, answer, |_, refusal| refusal.into_response())
}

fn about(state: &InspectorState) -> Value {
    let run = &state.run;
    context! {
        id => state.id, name => state.name(), is_evaluation => run.metrics.provenance.is_evaluation, lost_picture => lost_picture(state), accuracy => run.metrics.measures.accuracy, classes => run.model.classes,
        majority_accuracy => run.metrics.measures.majority_accuracy, accuracy_apart => run.metrics.measures.accuracy_apart,
        images => run.outcomes.len(), has_pictures => run.config.data.kind != Some(DataKind::Npy) || !run.pictures.is_empty(),
        sees => run.model.sees(), uploads => locked(&state.uploads.kept).len(), mean_average_precision => run.metrics.measures.mean_average_precision, named_share => run.metrics.measures.named_share,
    }
}

fn html(state: &InspectorState, template: &str, view: Value) -> Response {
    let values = context! { run => about(state), template, ..view };
    let page = fill(&format!("inspector/{template}.html"), values);
    page.map(Html).map_err(Refusal::failure).into_response()
}

/// The first test picture, if it and the last are both gone, as after a move.
fn lost_picture(InspectorState { run, .. }: &InspectorState) -> Option<&String> {
    let is_lost = |name: &&String| {
        run.pictures.get(*name).and_then(Picture::path).is_some_and(|path| !path.exists())
    };
    let [first, last] = [run.outcomes.first(), run.outcomes.last()]
        .map(|end| end.map(|outcome| &outcome.why.image).filter(is_lost));
    last.and(first)
}
