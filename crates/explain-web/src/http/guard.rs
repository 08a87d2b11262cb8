//! Keeps the pages of other websites from using a server through the user's browser.

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

const LOCAL_HOSTS: [&str; 2] = ["127.0.0.1", "localhost"];

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; img-src 'self' data:; \
    style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; form-action 'self'; \
    frame-ancestors 'none'";

const SECURITY_HEADERS: [(&str, &str); 4] = [
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    // Nothing may be cached, because the next server on this port may hold another run.
    ("cache-control", "no-store"),
];

/// Refuses a request that is not addressed to this computer, or that another site's page sent.
pub(crate) async fn require_local_origin(request: Request, next: Next) -> Response {
    if !is_local(request.headers()) {
        let message = "this server answers only its own pages, at 127.0.0.1 or localhost";
        return (StatusCode::FORBIDDEN, message).into_response();
    }
    next.run(request).await
}

/// Tells the browser to run only this server's scripts, and to show its replies to no other site.
pub(crate) async fn add_security_headers(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;

    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Checks the `Host` and `Origin` headers. Any port is accepted, so that an SSH tunnel works.
fn is_local(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST) else { return false };
    let Ok(host) = Authority::try_from(host.as_bytes()) else { return false };

    let origin = headers.get(header::ORIGIN);
    let is_own_page = origin.is_none_or(|origin| *origin == format!("http://{host}"));

    LOCAL_HOSTS.contains(&host.host()) && is_own_page
}
