//! Keeps the computer's other users out. The printed address holds a token, which sets a cookie.

use std::collections::HashMap;

use axum::extract::{Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use subtle::ConstantTimeEq;

use crate::views::fill;
use crate::web::{Refusal, Token, refuse};

const ADVICE: &str = "this needs the inspector's token; open the address that explain serve printed, which is new at each start, and your edits will still be there. A program sends the header Authorization: Bearer TOKEN";

pub(super) async fn need_token(
    State((token, port)): State<(Token, u16)>,
    request: Request,
    next: Next,
) -> Response {
    // A browser shares its cookies among a host's ports.
    let cookie = format!("explain-{port}={}", token.escaped());
    let jars = request.headers().get_all(header::COOKIE).iter().filter_map(|jar| jar.to_str().ok());
    let has_cookie = jars
        .flat_map(|jar| jar.split(';'))
        .any(|given| given.trim().as_bytes().ct_eq(cookie.as_bytes()).into());
    let query = Query::<HashMap<String, String>>::try_from_uri(request.uri()).unwrap_or_default();
    let is_in_address = query.get("token").is_some_and(|given| token.is(given));
    if !(has_cookie || is_in_address || token.check(request.headers()).is_ok()) {
        let accepts = request.headers().get(header::ACCEPT);
        let wants_page = accepts.is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/html"));
        let refusal = refuse(request, Refusal(StatusCode::UNAUTHORIZED, ADVICE.into())).await;
        let page = wants_page.then(|| fill("inspector/locked.html", ()).ok()).flatten();
        return page.map_or_else(
            || refusal.into_response(),
            |page| (StatusCode::UNAUTHORIZED, Html(page)).into_response(),
        );
    }
    let mut response = next.run(request).await;
    let value = HeaderValue::try_from(format!("{cookie}; Path=/; HttpOnly; SameSite=Strict"));
    response
        .headers_mut()
        .extend(value.ok().filter(|_| is_in_address).map(|value| (header::SET_COOKIE, value)));
    response
}
