//! A request's body, within limits of size and time.

use std::pin::pin;
use std::time::Duration;

use axum::body::{Bytes, HttpBody, to_bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use tokio::time::timeout;

use super::{Refusal, Reply};

/// A client that stalls must not keep its slot for ever.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) async fn read_body(request: Request, most_mib: usize) -> Reply<Bytes> {
    let late = format!("the upload took over {} seconds", PATIENCE.as_secs());
    let large = format!("the upload is cut short, or past the limit of {most_mib} MiB");
    let body = timeout(PATIENCE, to_bytes(request.into_body(), most_mib << 20)).await;
    let body = body.map_err(|_| Refusal(StatusCode::REQUEST_TIMEOUT, late))?;
    body.map_err(|_| Refusal(StatusCode::PAYLOAD_TOO_LARGE, large))
}

/// Most clients read a refusal only once they have sent everything.
pub(crate) async fn discard_body(request: Request, most_mib: usize) {
    let (mut body, mut count) = (pin!(request.into_body()), 0);
    let drain = async {
        while let Some(Ok(frame)) =
            std::future::poll_fn(|waker| body.as_mut().poll_frame(waker)).await
            && count <= most_mib << 20
        {
            count += frame.data_ref().map_or(0, Bytes::len);
        }
    };
    let _ = timeout(PATIENCE, drain).await;
}
