//! A picture in, an explanation out.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use image_sets::Picture;
use minijinja::context;

use super::desk::Desk;
use crate::views::{examples_for, fill, thumbnail};
use crate::web::{Refusal, Reply, discard_body, json, only_local, protect, read_body, typed};

const MAX_UPLOAD_MIB: usize = 32;
const SCRIPT: &str = include_str!("../views/templates/service/script.js");

type Values = HashMap<String, String>;

pub(super) fn router(desk: Arc<Desk>) -> Router {
    let router = Router::new()
        .route("/", get(page))
        .route("/script.js", get(async || typed("text/javascript", SCRIPT)))
        .route("/api/health", get(health))
        .route("/api/predict", post(predict))
        .fallback(async || Refusal::missing("route; POST a picture to /api/predict"));
    // With a token, another site's page cannot ask, and a proxy may give any host.
    let router = if desk.token.is_some() { router } else { router.layer(from_fn(only_local)) };
    router.layer(from_fn(protect)).with_state(desk)
}

async fn page(State(desk): State<Arc<Desk>>) -> Reply<Html<String>> {
    fill("service/page.html", context! { needs_token => desk.token.is_some() })
        .map(Html)
        .map_err(Refusal::failure)
}

async fn health(State(desk): State<Arc<Desk>>) -> Response {
    json(
        &context! { status => "ok", model_hash => desk.model_hash, free_places => desk.places.available_permits() },
    )
}

async fn predict(
    State(desk): State<Arc<Desk>>,
    Query(values): Query<Values>,
    request: Request,
) -> Reply<Response> {
    let is_form = request
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"));
    let place = desk.admit(request.headers()).and_then(|()| {
        if is_form {
            return Err(Refusal(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send the picture itself as the body, as curl --data-binary @FILE does".into(),
            ));
        }
        desk.places.try_acquire().map_err(|_| {
            Refusal(StatusCode::SERVICE_UNAVAILABLE, "the queue is full; try again shortly".into())
        })
    });
    let _place = match place {
        Ok(place) => place,
        Err(refusal) => {
            discard_body(request, MAX_UPLOAD_MIB).await;
            return Err(refusal);
        }
    };
    let body = read_body(request, MAX_UPLOAD_MIB).await?;
    // The work holds its turn, since it goes on even if its client leaves.
    let (turn, desk) =
        (desk.workers.clone().acquire_owned().await.map_err(Refusal::failure)?, desk.clone());
    let work = move || {
        let _turn = turn;
        // All on the pool, or each of its parallel steps would queue behind another picture.
        rayon::scope(|_| {
            answer(
                &desk,
                Picture::from_bytes(
                    values.get("name").map_or("the picture", String::as_str),
                    &body,
                ),
                &values,
            )
        })
    };
    tokio::task::spawn_blocking(work).await.map_err(Refusal::failure)?
}

fn answer(Desk { predictor, .. }: &Desk, picture: Picture, values: &Values) -> Reply<Response> {
    let (model, why) =
        (predictor.model(), predictor.explain(std::slice::from_ref(&picture))?.remove(0)?);
    if values.get("format").is_none_or(|format| format != "html") {
        return Ok(json(&why));
    }
    let picture = thumbnail::data_url(&model.adapt(picture), 320);
    let card = fill(
        "service/answer.html",
        context! { examples => examples_for(model, &why), why, picture },
    );
    Ok(Html(card.map_err(Refusal::failure)?).into_response())
}
