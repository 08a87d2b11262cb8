//! Lists the inspector's addresses, and hands each request to the function that answers it.
//!
//! Most addresses lead to a view, which computes some values. The same view is served twice: as a
//! page that a template fills with those values, and as JSON under `/api`.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, Request as HttpRequest, State};
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use minijinja::{Value, context};

use super::access::{Credentials, require_token};
use super::overview::{overview, overview_for_pages};
use super::request::Request;
use super::state::InspectorState;
use super::{audit, classes, concepts, files, fix, image, images, teach, training, uploads};
use crate::http::{
    Refusal, Reply, add_security_headers, json, read_body, require_local_origin, with_media_type,
};
use crate::views::fill;

const UPLOAD_PATH: &str = "/api/uploads";
const MAX_UPLOAD_MIB: usize = 64;
const MAX_EDITS_MIB: usize = 16;

/// Pairs each script's address with its text, which is compiled into the program.
macro_rules! scripts {
    ($($name:literal,)*) => {
        &[$((concat!("/", $name), include_str!(concat!("../../templates/inspector/", $name)))),*]
    };
}

const SCRIPTS: &[(&str, &str)] = scripts![
    "box.js",
    "edit_controls.js",
    "edits.js",
    "page.js",
    "refit.js",
    "script.js",
    "signs.js",
    "teach.js",
    "uploads.js",
    "what_if.js",
];

/// Each of these views has its path, the name of its template, and its function.
const VIEWS: [(&str, &str, View); 10] = [
    ("/images", "images", images::list),
    ("/images/{image}", "image", image::view),
    ("/classes", "classes", classes::list),
    ("/classes/{class}", "class", classes::view),
    ("/concepts", "concepts", concepts::list),
    ("/concepts/{concept}", "concept", concepts::view),
    ("/training", "training", training::list),
    ("/training/{number}", "training_picture", training::view),
    ("/fix", "fix", fix::view),
    ("/teach", "teach", teach::view),
];

type View = fn(&InspectorState, &Request) -> Reply<Value>;
type Route = MethodRouter<Arc<InspectorState>>;
type Values = HashMap<String, String>;

pub(super) fn router(state: Arc<InspectorState>, credentials: Credentials) -> Router {
    let mut router = Router::new();
    for (path, template, view) in VIEWS {
        router = router.route(path, page(template, view));
        router = router.route(&format!("/api{path}"), api(MethodFilter::GET, view));
    }
    for &(path, script) in SCRIPTS {
        router = router.route(path, get(async move || with_media_type("text/javascript", script)));
    }

    router
        .route("/", page("images", images::list))
        .route("/uploads", page("uploads", uploads::list))
        .route("/audit", page("audit", audit::view))
        .route("/api/audit", api(MethodFilter::GET, audit::findings))
        .route("/api/run", api(MethodFilter::GET, |state, _| Ok(overview(state))))
        .route(UPLOAD_PATH, api(MethodFilter::POST, uploads::add))
        .route("/api/refit", api(MethodFilter::POST, fix::refit))
        .route("/api/save", api(MethodFilter::POST, fix::save))
        .route("/api/teach/next", api(MethodFilter::POST, teach::progress))
        .route("/images/{image}/{file}", file(files::of_image))
        .route("/training/{number}/{file}", file(files::of_training_picture))
        .route("/concepts/{concept}/anchors/{anchor}", file(files::of_anchor))
        .fallback(page("refusal", |_, _| Err(Refusal::not_found("page"))))
        .layer(from_fn_with_state(credentials, require_token))
        .layer(from_fn(require_local_origin))
        .layer(from_fn(add_security_headers))
        .with_state(state)
}

/// Serves a view as a page. A refusal is shown as a page too.
fn page(template: &'static str, view: View) -> Route {
    route(MethodFilter::GET, move |state, request| {
        match request.and_then(|request| view(state, &request)) {
            Ok(values) => render(state, template, values),
            Err(Refusal { status, message }) => {
                let page = render(state, "refusal", context! { problem => message });
                (status, page).into_response()
            }
        }
    })
}

/// Serves a view as JSON.
fn api(method: MethodFilter, view: View) -> Route {
    route(method, move |state, request| {
        let values = request.and_then(|request| view(state, &request));
        values.map(|values| json(&values)).into_response()
    })
}

/// Serves a picture or a figure.
fn file(answer: fn(&InspectorState, &Request) -> Reply<Response>) -> Route {
    route(MethodFilter::GET, move |state, request| {
        request.and_then(|request| answer(state, &request)).into_response()
    })
}

/// Receives a request, and calls `respond` on a thread that is allowed to block. `respond` also
/// gets a request that could not be received, so that it can send the refusal in its own format.
fn route<F>(method: MethodFilter, respond: F) -> Route
where
    F: Fn(&InspectorState, Reply<Request>) -> Response + Copy + Send + Sync + 'static,
{
    let handler = async move |State(state): State<Arc<InspectorState>>,
                              Path(path_values): Path<Values>,
                              Query(mut values): Query<Values>,
                              request: HttpRequest| {
        // An upload waits for its turn before its body is read, which bounds the memory.
        let is_upload = request.uri().path() == UPLOAD_PATH;
        let turn =
            if is_upload { state.upload_turn.clone().acquire_owned().await.ok() } else { None };

        values.extend(path_values);
        let max_mib = if is_upload { MAX_UPLOAD_MIB } else { MAX_EDITS_MIB };
        let request = receive(&state, values, request, max_mib).await;

        let work = move || {
            let _turn = turn;
            respond(&state, request)
        };
        tokio::task::spawn_blocking(work).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    };
    on(method, handler)
}

/// Reads a request's body. A page names its run in each request, and the page of another run is
/// refused, because its ids would mean other pictures and concepts here.
async fn receive(
    state: &InspectorState,
    values: Values,
    request: HttpRequest,
    max_mib: usize,
) -> Reply<Request> {
    let body = read_body(request, max_mib).await;

    if values.get("run").is_some_and(|id| *id != state.id) {
        let message = "that page was of another run than the one that is served now; \
                       start again from the pictures";
        return Err(Refusal::new(StatusCode::CONFLICT, message));
    }
    Ok(Request { values, body: body? })
}

/// Fills a page's template with a view's values, and with the run's overview as `run`.
fn render(state: &InspectorState, template: &str, view: Value) -> Response {
    let values = context! { run => overview_for_pages(state), template, ..view };
    let page = fill(&format!("inspector/{template}.html"), values);

    page.map(Html).map_err(Refusal::internal).into_response()
}
