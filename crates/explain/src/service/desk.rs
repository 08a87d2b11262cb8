//! What the requests share.

use axum::http::{HeaderMap, StatusCode, header};
use tokio::sync::Semaphore;

use crate::Predictor;
use crate::web::{Refusal, Reply};

pub(super) struct Desk {
    /// It has no cache, so that nothing of an upload stays.
    pub predictor: Predictor,
    pub model_hash: String,
    pub token: Option<String>,
    /// Requests in hand, whether they wait or are worked on.
    pub places: Semaphore,
    /// One per thread and one to spare, so that none idles. This bounds the pictures that are decoded at once.
    pub workers: std::sync::Arc<Semaphore>,
}

impl Desk {
    pub(super) fn admit(&self, headers: &HeaderMap) -> Reply<()> {
        let Some(token) = &self.token else { return Ok(()) };
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let given = given
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map_or("", |(_, given)| given.trim());
        // Every byte is compared, so that the time tells nothing.
        let difference = given.bytes().zip(token.bytes()).fold(0, |bits, (a, b)| bits | a ^ b);
        if given.len() == token.len() && difference == 0 {
            return Ok(());
        }
        Err(Refusal(
            StatusCode::UNAUTHORIZED,
            "the token is missing or wrong; send the header Authorization: Bearer TOKEN".into(),
        ))
    }
}
