//! How a server answers, and how it says no.

use std::fmt::Display;

use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::Error;

pub(crate) type Reply<T> = Result<T, Refusal>;

pub(crate) struct Refusal(pub StatusCode, pub String);

impl Refusal {
    pub(crate) fn wrong(problem: impl Display) -> Self {
        Self(StatusCode::BAD_REQUEST, problem.to_string())
    }

    pub(crate) fn missing(thing: &str) -> Self {
        Self(StatusCode::NOT_FOUND, format!("there is no such {thing}"))
    }

    pub(crate) fn busy() -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, "the queue is full; try again shortly".into())
    }

    pub(crate) fn failure(cause: impl Display) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Config(problem) => Self::wrong(problem),
            other => Self(StatusCode::UNPROCESSABLE_ENTITY, other.to_string()),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, error) = self;
        let header = match status {
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "1")]),
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            _ => None,
        };
        (status, header, json(&serde_json::json!({ "error": error }))).into_response()
    }
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    let text = serde_json::to_string(value).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
    ([(header::CONTENT_TYPE, "application/json")], text).into_response()
}

pub(crate) fn typed(kind: &'static str, bytes: impl Into<Bytes>) -> Response {
    ([(header::CONTENT_TYPE, kind)], bytes.into()).into_response()
}
