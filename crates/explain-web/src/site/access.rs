//! Keeps the computer's other users out of the inspector.
//!
//! The address that the inspector prints holds a token. Opening that address sets a cookie, which
//! lets the same browser in from then on. A program sends the token in a header.

use std::collections::HashMap;

use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use subtle::ConstantTimeEq;

use crate::http::{Refusal, Token, drain};
use crate::views::fill;

const ADVICE: &str = "this needs the inspector's token; open the address that the command \
    printed, which is new at each start, and your edits will still be there. A program sends the \
    header Authorization: Bearer TOKEN";

/// The token of one inspector, and the cookie that stands for it.
#[derive(Clone)]
pub(crate) struct Credentials {
    token: Token,
    cookie: String,
}

impl Credentials {
    pub(crate) fn new(token: Token, port: u16) -> Self {
        // A browser shares its cookies among a host's ports, so the name must include the port.
        let cookie = format!("explain-{port}={}", token.escaped());
        Self { token, cookie }
    }

    fn are_in_cookie(&self, headers: &HeaderMap) -> bool {
        let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let mut cookies = lines.flat_map(|line| line.split(';'));

        cookies.any(|cookie| cookie.trim().as_bytes().ct_eq(self.cookie.as_bytes()).into())
    }

    fn are_in_address(&self, address: &Uri) -> bool {
        let query = Query::<HashMap<String, String>>::try_from_uri(address).unwrap_or_default();
        query.get("token").is_some_and(|given| self.token.matches(given))
    }

    fn set_cookie(&self, response: &mut Response) {
        let line = format!("{}; Path=/; HttpOnly; SameSite=Strict", self.cookie);

        if let Ok(line) = HeaderValue::try_from(line) {
            response.headers_mut().insert(header::SET_COOKIE, line);
        }
    }
}

/// Passes a request on only if it has the token in its address, in a cookie or in a header.
pub(crate) async fn require_token(
    State(credentials): State<Credentials>,
    request: Request,
    next: Next,
) -> Response {
    let is_in_address = credentials.are_in_address(request.uri());
    let is_in_cookie = credentials.are_in_cookie(request.headers());
    let is_in_header = credentials.token.check_header(request.headers()).is_ok();
    if !(is_in_address || is_in_cookie || is_in_header) {
        return refuse(request).await;
    }

    let mut response = next.run(request).await;
    if is_in_address {
        credentials.set_cookie(&mut response);
    }
    response
}

/// Says how to get in: a browser gets a page, and a program gets JSON.
async fn refuse(request: Request) -> Response {
    let accepted = request.headers().get(header::ACCEPT);
    let wants_page = accepted.is_some_and(|types| types.as_bytes().starts_with(b"text/html"));
    drain(request).await;

    if wants_page && let Ok(page) = fill("site/locked.html", ()) {
        return (StatusCode::UNAUTHORIZED, Html(page)).into_response();
    }
    Refusal::new(StatusCode::UNAUTHORIZED, ADVICE).into_response()
}
