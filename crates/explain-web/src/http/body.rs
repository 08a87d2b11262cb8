//! A request's body, within limits of size, time and memory.

use std::pin::Pin;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{Refusal, Reply};

const PATIENCE: Duration = Duration::from_secs(60);
/// The bytes of all the bodies that are still arriving. A stalled client holds only what it has sent.
static ROOM: Semaphore = Semaphore::const_new(1 << 29);

async fn next_chunk(body: &mut Body) -> Option<Result<Bytes, axum::Error>> {
    let frame = std::future::poll_fn(|waker| Pin::new(&mut *body).poll_frame(waker)).await?;
    Some(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

pub(crate) async fn read_body(request: Request, most_mib: usize) -> Reply<Bytes> {
    let large = || {
        Refusal(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the upload is past the limit of {most_mib} MiB"),
        )
    };
    if request.body().size_hint().lower() > (most_mib << 20) as u64 {
        return Err(refuse(request, large()).await);
    }
    let mut body = request.into_body();
    let read = async {
        let (mut bytes, mut held) = (Vec::new(), Vec::new());
        while let Some(chunk) = next_chunk(&mut body).await {
            let chunk =
                chunk.map_err(|_| Refusal::wrong("the upload is cut short; send it again"))?;
            if bytes.len() + chunk.len() > most_mib << 20 {
                return Err(large());
            }
            held.push(ROOM.try_acquire_many(chunk.len() as u32).map_err(|_| Refusal::busy())?);
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes.into())
    };
    let late = format!("the upload took over {} seconds", PATIENCE.as_secs());
    let result =
        timeout(PATIENCE, read).await.map_err(|_| Refusal(StatusCode::REQUEST_TIMEOUT, late))?;
    if result.is_err() {
        discard(body).await;
    }
    result
}

/// Most clients read a refusal only once they have sent everything, unless they wait to be asked for it.
pub(crate) async fn refuse(request: Request, refusal: Refusal) -> Refusal {
    if !request.headers().contains_key(header::EXPECT) {
        discard(request.into_body()).await;
    }
    refusal
}

async fn discard(mut body: Body) {
    let _ =
        timeout(PATIENCE, async { while let Some(Ok(_)) = next_chunk(&mut body).await {} }).await;
}
