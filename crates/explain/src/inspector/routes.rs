//! Each view is a page, and the same values as JSON under `/api`.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::middleware::from_fn;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use minijinja::{Value, context};

use super::request::Request;
use super::site::Site;
use super::{audit, files, fix, image, lists, uploads};
use crate::config::DataKind;
use crate::judge::accuracy;
use crate::views::fill;
use crate::web::{Refusal, Reply, json, only_local, protect, read_body, typed};

const UPLOADS: &str = "/api/uploads";
const MAX_UPLOAD_MIB: usize = 64;
const MAX_EDITS_MIB: usize = 16;

macro_rules! scripts {
    ($($name:literal),*) => { [$((concat!("/", $name), include_str!(concat!("../views/templates/inspector/", $name)))),*] };
}

type View = fn(&Site, &Request) -> Reply<Value>;
type Route = MethodRouter<Arc<Site>>;

pub(super) fn router(site: Arc<Site>) -> Router {
    let views: [(&str, &str, View); 9] = [
        ("/images", "images", lists::images),
        ("/images/{image}", "image", image::view),
        ("/classes", "classes", lists::classes),
        ("/classes/{class}", "class", lists::class),
        ("/concepts", "concepts", lists::concepts),
        ("/concepts/{concept}", "concept", lists::concept),
        ("/training", "training", audit::training),
        ("/training/{number}", "training_picture", audit::training_picture),
        ("/fix", "fix", fix::view),
    ];
    let mut router = Router::new();
    for (path, template, view) in views {
        router = router
            .route(path, page(template, view))
            .route(&format!("/api{path}"), api(MethodFilter::GET, view));
    }
    for (path, script) in
        scripts!["script.js", "page.js", "what_if.js", "uploads.js", "edits.js", "box.js"]
    {
        router = router.route(path, get(async move || typed("text/javascript", script)));
    }
    let file = |answer: fn(&Site, &Request) -> Reply<Response>| {
        route(MethodFilter::GET, answer, |_, refusal| refusal.into_response())
    };
    router
        .route("/", page("images", lists::images))
        .route("/audit", page("audit", audit::page))
        .route("/api/audit", api(MethodFilter::GET, audit::findings))
        .route("/api/run", api(MethodFilter::GET, |site, _| Ok(about(site))))
        .route(UPLOADS, api(MethodFilter::POST, uploads::add))
        .route("/api/refit", api(MethodFilter::POST, fix::refit))
        .route("/api/save", api(MethodFilter::POST, fix::save))
        .route("/images/{image}/{file}", file(files::of_image))
        .route("/training/{number}/{file}", file(files::of_training))
        .route("/concepts/{concept}/anchors/{anchor}", file(files::of_anchor))
        .fallback(page("refusal", |_, _| Err(Refusal::missing("page"))))
        .layer(from_fn(only_local))
        .layer(from_fn(protect))
        .with_state(site)
}

/// Answers on a thread that may block. A page says which run it is of, and is refused by another.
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
                    request: axum::extract::Request| {
            values.extend(parts);
            let is_upload = request.uri().path() == UPLOADS;
            let turn =
                if is_upload { site.uploads.turn.clone().acquire_owned().await.ok() } else { None };
            let mut body =
                read_body(request, if is_upload { MAX_UPLOAD_MIB } else { MAX_EDITS_MIB }).await;
            if values.get("run").is_some_and(|id| *id != site.id) {
                body = Err(Refusal(StatusCode::CONFLICT, "that page was of another run than the one that is served now; start again from the pictures".into()));
            }
            let work = move || {
                let _turn = turn;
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
    route(
        method,
        move |site, request| Ok(json(&view(site, request)?)),
        |_, refusal| refusal.into_response(),
    )
}

fn about(site: &Site) -> Value {
    let run = &site.run;
    context! {
        id => site.id, name => site.name(), is_evaluation => run.metrics.is_evaluation, lost_picture => lost_picture(site), accuracy => accuracy(&run.tests.outcomes), classes => run.model.classes,
        images => run.tests.outcomes.len(), has_pictures => run.config.data.kind != Some(DataKind::Npy) || !run.pictures.is_empty(),
        sees => run.model.sees(), named_share => run.metrics.named_share,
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

/// The first test picture, if it and the last are both gone, as after a move.
fn lost_picture(Site { run, .. }: &Site) -> Option<&String> {
    let is_lost = |name: &&String| {
        run.pictures
            .get(*name)
            .and_then(|picture| picture.path())
            .is_some_and(|path| !path.exists())
    };
    run.tests.names.last().filter(is_lost).and(run.tests.names.first().filter(is_lost))
}
