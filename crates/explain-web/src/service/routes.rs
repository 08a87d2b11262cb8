//! The service's addresses. The main one takes a picture, and returns its explanation.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Query, Request, State};
use axum::http::header;
use axum::http::request::Parts;
use axum::middleware::from_fn;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use explain_model::Explanation;
use explain_pixels::thumbnail;
use explain_run::{Predictor, Scrutiny};
use image_sets::Picture;
use minijinja::context;
use tokio::sync::Semaphore;

use crate::http::{
    Refusal, Reply, Token, add_security_headers, drain, json, read_body, require_local_origin,
    with_media_type,
};
use crate::views::fill;
use crate::views::sentence::sentence;

const MAX_UPLOAD_MIB: usize = 32;
const PICTURE_SIDE: u32 = 320;
const SCRIPT: &str = include_str!("../../templates/service/script.js");

/// The state that all requests share.
pub(super) struct ServiceState {
    pub predictor: Predictor,
    pub token: Option<Token>,
    /// A request holds one of these permits while it waits, and while it is worked on.
    pub queue: Semaphore,
    /// A request holds one of these permits while it is worked on, which bounds the number of
    /// decoded pictures in memory. There is one for each thread, and a spare so that none idles.
    pub workers: Arc<Semaphore>,
}

/// A picture that a client sent.
struct Upload {
    /// Only a picture that came in a form has a file name.
    file_name: Option<String>,
    bytes: Bytes,
}

/// What a client wants to be told about its picture.
#[derive(Clone, Copy, PartialEq)]
enum AnswerForm {
    Json,
    /// The same JSON with no concepts, which takes about half of the time.
    JsonWithoutConcepts,
    Html,
}

impl AnswerForm {
    fn asked_in(query: &HashMap<String, String>) -> Reply<Self> {
        if query.get("format").is_some_and(|format| format == "html") {
            return Ok(Self::Html);
        }
        match query.get("explain").map(String::as_str) {
            None | Some("true") => Ok(Self::Json),
            Some("false") => Ok(Self::JsonWithoutConcepts),
            Some(_) => Err(Refusal::bad_request("explain must be true or false")),
        }
    }
}

pub(super) fn router(state: Arc<ServiceState>) -> Router {
    let mut router = Router::new()
        .route("/", get(page))
        .route("/script.js", get(async || with_media_type("text/javascript", SCRIPT)))
        .route("/api/health", get(health))
        .route("/api/predict", post(predict).layer(DefaultBodyLimit::disable()))
        .fallback(async || Refusal::not_found("route; POST a picture to /api/predict"));

    // A token already keeps other sites' pages out, and a proxy in front may name any host.
    if state.token.is_none() {
        router = router.layer(from_fn(require_local_origin));
    }
    router.layer(from_fn(add_security_headers)).with_state(state)
}

async fn page(State(state): State<Arc<ServiceState>>) -> Reply<Html<String>> {
    let page = fill("service/page.html", context! { needs_token => state.token.is_some() });
    page.map(Html).map_err(Refusal::internal)
}

async fn health(State(state): State<Arc<ServiceState>>) -> Response {
    json(&context! {
        status => "ok",
        model_hash => state.predictor.model().hash(),
        free_places => state.queue.available_permits(),
    })
}

async fn predict(
    State(state): State<Arc<ServiceState>>,
    Query(mut query): Query<HashMap<String, String>>,
    request: Request,
) -> Reply<Response> {
    if let Some(token) = &state.token
        && let Err(refusal) = token.check_header(request.headers())
    {
        drain(request).await;
        return Err(refusal);
    }

    let upload = receive(request).await?;
    let name = query.remove("name").or(upload.file_name).unwrap_or_else(|| "the picture".into());
    let form = AnswerForm::asked_in(&query)?;

    // A request joins the queue only once its body is in, so a stalled upload delays nobody.
    let _place = state.queue.try_acquire().map_err(|_| Refusal::busy())?;
    let worker = state.workers.clone().acquire_owned().await.map_err(Refusal::internal)?;

    let state = state.clone();
    let work = move || {
        // The work holds the permit itself, because it goes on even if its client leaves.
        let _worker = worker;
        let picture = Picture::from_bytes(&name, &upload.bytes);

        // All of the work runs on the thread pool. Otherwise each of its parallel steps would
        // have to queue behind another picture.
        rayon::scope(|_| answer(&state.predictor, picture, form))
    };
    tokio::task::spawn_blocking(work).await.map_err(Refusal::internal)?
}

/// Reads the picture, which is either the whole body or the only file of a form.
async fn receive(request: Request) -> Reply<Upload> {
    let (head, body) = request.into_parts();
    let bytes = read_body(Request::from_parts(head.clone(), body), MAX_UPLOAD_MIB).await?;

    let media_type = head.headers.get(header::CONTENT_TYPE);
    if media_type.is_some_and(|media_type| {
        media_type.as_bytes().to_ascii_lowercase().starts_with(b"multipart/")
    }) {
        return only_file(head, bytes).await;
    }
    Ok(Upload { file_name: None, bytes })
}

/// Returns the one picture of a form, whatever its field is called. A part need not have a file
/// name (RFC 7578), so one without counts if it starts as a picture does.
async fn only_file(head: Parts, body: Bytes) -> Reply<Upload> {
    let request = Request::from_parts(head, body.into());
    let mut form = Multipart::from_request(request, &()).await.map_err(Refusal::bad_request)?;

    let mut files = Vec::new();
    while let Some(field) = form.next_field().await.map_err(Refusal::bad_request)? {
        let file_name = field.file_name().filter(|name| !name.is_empty()).map(String::from);
        let bytes = field.bytes().await.map_err(Refusal::bad_request)?;
        if file_name.is_some() || image_sets::is_picture(&bytes) {
            files.push(Upload { file_name, bytes });
        }
    }

    match <[Upload; 1]>::try_from(files) {
        Ok([file]) => Ok(file),
        Err(files) => Err(Refusal::bad_request(format!(
            "the form holds {} files; send one picture, as curl -F image=@FILE does",
            files.len()
        ))),
    }
}

fn answer(predictor: &Predictor, picture: Picture, form: AnswerForm) -> Reply<Response> {
    if form == AnswerForm::JsonWithoutConcepts {
        let predictor = predictor.clone().with_scrutiny(Scrutiny::Untested)?;
        let mut why = predictor.explain(&[picture])?.remove(0)?;
        why.drop_concepts();
        return Ok(json(&why));
    }

    let why = predictor.explain(std::slice::from_ref(&picture))?.remove(0)?;
    if form == AnswerForm::Json {
        return Ok(json(&why));
    }

    let picture = predictor.model().adapt(&[picture]).remove(0);
    let cards = cards(&why, &picture).map_err(Refusal::internal)?;
    Ok(Html(cards).into_response())
}

/// Renders a card for each class that the model gives the picture, for the service's own page.
fn cards(why: &Explanation, picture: &Picture) -> std::io::Result<String> {
    let card = |why: &Explanation| context! { why, sentence => sentence(why) };
    let predictions = why.predictions.as_deref().unwrap_or(std::slice::from_ref(why));
    let answers: Vec<_> = predictions.iter().map(card).collect();
    let picture = thumbnail::data_url(picture, why.edges, PICTURE_SIDE);

    fill("service/answer.html", context! { answers, picture, name => why.image })
}
