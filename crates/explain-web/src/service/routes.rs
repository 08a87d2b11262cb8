//! A picture in, an explanation out.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Query, Request, State};
use axum::http::{header, request::Parts};
use axum::middleware::from_fn;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use image_sets::Picture;
use minijinja::context;

use tokio::sync::Semaphore;

use crate::Predictor;
use crate::run::thumbnail;
use crate::views::{fill, sentence};
use crate::web::{Refusal, Reply, Token, json, only_local, protect, read_body, refuse, typed};

const MAX_UPLOAD_MIB: usize = 32;
const SCRIPT: &str = include_str!("../views/templates/service/script.js");

type Values = HashMap<String, String>;

/// What the requests share.
pub(super) struct ServiceState {
    pub predictor: Predictor,
    pub token: Option<Token>,
    /// Requests in hand, whether they wait or are worked on.
    pub queue: Semaphore,
    /// One per thread and one to spare, so that none idles. This bounds the pictures that are decoded at once.
    pub workers: Arc<Semaphore>,
}

pub(super) fn router(state: Arc<ServiceState>) -> Router {
    let router = Router::new()
        .route("/", get(page))
        .route("/script.js", get(async || typed("text/javascript", SCRIPT)))
        .route("/api/health", get(health))
        .route("/api/predict", post(predict).layer(DefaultBodyLimit::disable()))
        .fallback(async || Refusal::missing("route; POST a picture to /api/predict"));
    // With a token, another site's page cannot ask, and a proxy may give any host.
    let router = if state.token.is_some() { router } else { router.layer(from_fn(only_local)) };
    router.layer(from_fn(protect)).with_state(state)
}

async fn page(State(state): State<Arc<ServiceState>>) -> Reply<Html<String>> {
    fill("service/page.html", context! { needs_token => state.token.is_some() })
        .map(Html)
        .map_err(Refusal::failure)
}

async fn health(State(state): State<Arc<ServiceState>>) -> Response {
    json(
        &context! { status => "ok", model_hash => state.predictor.model.hash(), free_places => state.queue.available_permits() },
    )
}

async fn predict(
    State(state): State<Arc<ServiceState>>,
    Query(mut values): Query<Values>,
    request: Request,
) -> Reply<Response> {
    let kind = request.headers().get(header::CONTENT_TYPE);
    let is_form = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"));
    if let Some(refusal) =
        state.token.as_ref().and_then(|token| token.check(request.headers()).err())
    {
        return Err(refuse(request, refusal).await);
    }
    let (head, body) = request.into_parts();
    let mut body = read_body(Request::from_parts(head.clone(), body), MAX_UPLOAD_MIB).await?;
    if is_form {
        let name;
        (name, body) = only_file(head, body).await?;
        values.entry("name".into()).or_insert(name);
    }
    // Only now, so that a stalled upload keeps nobody waiting.
    let _slot = state.queue.try_acquire().map_err(|_| Refusal::busy())?;
    // The work holds its turn, since it goes on even if its client leaves.
    let (turn, state) =
        (state.workers.clone().acquire_owned().await.map_err(Refusal::failure)?, state.clone());
    let work = move || {
        let _turn = turn;
        // All on the pool, or each of its parallel steps would queue behind another picture.
        let name = values.get("name").map_or("the picture", String::as_str);
        rayon::scope(|_| answer(&state.predictor, &[Picture::from_bytes(name, &body)], &values))
    };
    tokio::task::spawn_blocking(work).await.map_err(Refusal::failure)?
}

/// The name and the bytes of a form's file, whatever its field is called.
async fn only_file(head: Parts, body: Bytes) -> Reply<(String, Bytes)> {
    let form = Multipart::from_request(Request::from_parts(head, body.into()), &()).await;
    let (mut form, mut files) = (form.map_err(Refusal::wrong)?, Vec::new());
    while let Some(field) = form.next_field().await.map_err(Refusal::wrong)? {
        if let Some(name) = field.file_name().map(String::from) {
            files.push((name, field.bytes().await.map_err(Refusal::wrong)?));
        }
    }
    let problem = format!(
        "the form holds {} files; send one picture, as curl -F image=@FILE does",
        files.len()
    );
    files.pop().filter(|_| files.is_empty()).ok_or(Refusal::wrong(problem))
}

fn answer(predictor: &Predictor, picture: &[Picture; 1], values: &Values) -> Reply<Response> {
    let why = predictor.explain(picture)?.remove(0)?;
    if values.get("format").is_none_or(|format| format != "html") {
        return Ok(json(&why));
    }
    let picture = thumbnail::data_url(&predictor.model.adapt(picture)[0], why.edges, 320);
    let card = fill(
        "service/answer.html",
        context! { answers => Vec::from_iter(why.predictions.as_deref().unwrap_or(std::slice::from_ref(&why)).iter().map(|why| (why, sentence(why)))), name => why.image, picture },
    );
    Ok(Html(card.map_err(Refusal::failure)?).into_response())
}
