//! Hands each request to the function that answers it.
//!
//! Most addresses lead to a view, which computes some values. The same view is served twice: as a
//! page that a template fills with those values, and as JSON under `/api`.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{Path, Query, Request as HttpRequest, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use minijinja::{Value, context};
use tokio::sync::Semaphore;

use super::request::Request;
use super::sync::locked;
use crate::http::{Refusal, Reply, json, read_body, with_media_type};

pub(crate) const UPLOAD_PATH: &str = "/api/uploads";
const MAX_UPLOAD_MIB: usize = 64;
const MAX_EDITS_MIB: usize = 16;

/// One upload is received at a time, so that many large ones wait and are not refused.
static UPLOAD_TURN: Semaphore = Semaphore::const_new(1);

/// Pairs each script's address with its text, which is compiled into the program.
macro_rules! scripts {
    ($folder:literal: $($name:literal,)*) => {
        &[$((
            concat!("/", $name),
            include_str!(concat!("../../templates/", $folder, "/", $name)),
        )),*]
    };
}
pub(crate) use scripts;

/// The state behind one set of pages.
pub(crate) trait Section: Send + Sync + 'static {
    /// This tells the state from another that is served at the same address later.
    fn id(&self) -> &str;

    /// Fills a page's template with a view's values. The template `refusal` shows a `problem`.
    fn render(&self, template: &str, view: Value) -> io::Result<String>;
}

/// Holds a section's state, which may arrive or be replaced while the server runs.
pub(crate) type Slot<S> = Arc<Mutex<Option<Arc<S>>>>;

pub(crate) type View<S> = fn(&S, &Request) -> Reply<Value>;
type Route<S> = MethodRouter<Slot<S>>;
type Values = HashMap<String, String>;

pub(crate) fn slot_with<S>(state: Arc<S>) -> Slot<S> {
    Arc::new(Mutex::new(Some(state)))
}

/// Starts a router with views, each given as its path, its template and its function.
pub(crate) fn with_views<S: Section>(
    views: &[(&'static str, &'static str, View<S>)],
) -> Router<Slot<S>> {
    let mut router = Router::new();
    for &(path, template, view) in views {
        router = router.route(path, page(template, view));
        router = router.route(&format!("/api{path}"), api(MethodFilter::GET, view));
    }
    router
}

/// Serves the scripts that [`scripts`] has listed.
pub(crate) fn with_scripts(scripts: &[(&str, &'static str)]) -> Router {
    let mut router = Router::new();
    for &(path, script) in scripts {
        router = router.route(path, get(async move || with_media_type("text/javascript", script)));
    }
    router
}

/// Serves a view as a page. A refusal is shown as a page too.
pub(crate) fn page<S: Section>(template: &'static str, view: View<S>) -> Route<S> {
    route(MethodFilter::GET, move |state: &S, request| {
        let render = |template, values| {
            state.render(template, values).map(Html).map_err(Refusal::internal).into_response()
        };

        match request.and_then(|request| view(state, &request)) {
            Ok(values) => render(template, values),
            Err(Refusal { status, message }) => {
                (status, render("refusal", context! { problem => message })).into_response()
            }
        }
    })
}

/// Serves a view as JSON.
pub(crate) fn api<S: Section>(method: MethodFilter, view: View<S>) -> Route<S> {
    route(method, move |state, request| {
        let values = request.and_then(|request| view(state, &request));
        values.map(|values| json(&values)).into_response()
    })
}

/// Serves a picture, a figure or a report.
pub(crate) fn file<S: Section>(answer: fn(&S, &Request) -> Reply<Response>) -> Route<S> {
    route(MethodFilter::GET, move |state, request| {
        request.and_then(|request| answer(state, &request)).into_response()
    })
}

/// Receives a request, and calls `respond` on a thread that is allowed to block. `respond` also
/// gets a request that could not be received, so that it can send the refusal in its own format.
fn route<S: Section, F>(method: MethodFilter, respond: F) -> Route<S>
where
    F: Fn(&S, Reply<Request>) -> Response + Copy + Send + Sync + 'static,
{
    let handler = async move |State(slot): State<Slot<S>>,
                              Path(path_values): Path<Values>,
                              Query(mut values): Query<Values>,
                              request: HttpRequest| {
        let state = locked(&slot).clone();
        let state = state.ok_or_else(|| Refusal::not_found("page until a model is trained"))?;

        // An upload waits for its turn before its body is read, which bounds the memory.
        let is_upload = request.uri().path() == UPLOAD_PATH;
        let turn = if is_upload { UPLOAD_TURN.acquire().await.ok() } else { None };

        values.extend(path_values);
        let max_mib = if is_upload { MAX_UPLOAD_MIB } else { MAX_EDITS_MIB };
        let request = receive(state.id(), values, request, max_mib).await;

        let work = move || {
            let _turn = turn;
            respond(&state, request)
        };
        tokio::task::spawn_blocking(work).await.map_err(Refusal::internal)
    };
    on(method, handler)
}

/// Reads a request's body. A page names its state's id in each request, and the page of another
/// state is refused, because its ids would mean other pictures and concepts here.
async fn receive(id: &str, values: Values, request: HttpRequest, max_mib: usize) -> Reply<Request> {
    let body = read_body(request, max_mib).await;

    if values.get("run").is_some_and(|given| given != id) {
        let message = "that page was of another run than the one that is served now; \
                       start again from the pictures";
        return Err(Refusal::new(StatusCode::CONFLICT, message));
    }
    Ok(Request { values, body: body? })
}
