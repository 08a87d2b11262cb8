//! Builds a server's responses, and its refusals.

use std::fmt::Display;

use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use explain_base::Error;
use serde::Serialize;

/// The result of handling a request.
pub(crate) type Reply<T> = Result<T, Refusal>;

/// The reason why a request fails. It is sent as `{"error": message}`, or shown on an error page.
pub(crate) struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    pub(crate) fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn not_found(thing: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no such {thing}"))
    }

    pub(crate) fn busy() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the queue is full; try again shortly")
    }

    pub(crate) fn internal(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Config(message) => Self::bad_request(message),
            other => Self::new(StatusCode::UNPROCESSABLE_ENTITY, other),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let header = match self.status {
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "1")]),
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            _ => None,
        };
        let body = json(&serde_json::json!({ "error": self.message }));

        (self.status, header, body).into_response()
    }
}

/// Responds with a value as JSON.
pub(crate) fn json(value: &impl Serialize) -> Response {
    let text = serde_json::to_string(value).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
    ([(header::CONTENT_TYPE, "application/json")], text).into_response()
}

/// Responds with bytes of a given type, such as `image/png`.
pub(crate) fn with_media_type(media_type: &'static str, bytes: impl Into<Bytes>) -> Response {
    ([(header::CONTENT_TYPE, media_type)], bytes.into()).into_response()
}
