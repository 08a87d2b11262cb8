//! A request's body, within limits of size and time.

use std::pin::pin;
use std::time::Duration;

use axum::body::{Bytes, HttpBody, to_bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use tokio::time::timeout;

use super::reply::{Refusal, Reply};

/// A client that stalls must not keep its place for ever.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) async fn read_body(request: Request, most_mib: usize) -> Reply<Bytes> {
    let late = |_| {
        Refusal(
            StatusCode::REQUEST_TIMEOUT,
            format!("the upload took over {} seconds", PATIENCE.as_secs()),
        )
    };
    let large = |_| {
        Refusal(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the upload is cut short, or past the limit of {most_mib} MiB"),
        )
    };
    timeout(PATIENCE, to_bytes(request.into_body(), most_mib << 20))
        .await
        .map_err(late)?
        .map_err(large)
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
