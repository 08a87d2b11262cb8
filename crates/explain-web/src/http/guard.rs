//! Keeps other sites' pages away from a server.

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    // The next server on this port may hold another run.
    ("cache-control", "no-store"),
];

pub(crate) async fn only_local(request: Request, next: Next) -> Response {
    if !is_local(request.headers()) {
        let problem = "this server answers only its own pages, at 127.0.0.1 or localhost";
        return (StatusCode::FORBIDDEN, problem).into_response();
    }
    next.run(request).await
}

pub(crate) async fn protect(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any port will do, so that a tunnel works.
fn is_local(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.is_some_and(|host| {
        ["127.0.0.1", "localhost"].contains(&host.host())
            && headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
    })
}
