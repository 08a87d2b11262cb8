//! Reads a request's body, within limits on its size, its time and the server's memory.

use std::future::poll_fn;
use std::pin::Pin;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::reply::{Refusal, Reply};

const MIB: usize = 1 << 20;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);

/// This has one permit for each byte that the bodies still arriving may take, all together.
/// A client takes permits as it sends, so one that stalls holds only what it has sent.
static UPLOAD_MEMORY: Semaphore = Semaphore::const_new(512 * MIB);

/// Reads the whole body, or refuses one that is too large or too slow.
pub(crate) async fn read_body(request: Request, max_mib: usize) -> Reply<Bytes> {
    let declared_length = request.body().size_hint().lower();
    if declared_length > (max_mib * MIB) as u64 {
        drain(request).await;
        return Err(too_large(max_mib));
    }

    let mut body = request.into_body();
    let Ok(result) = timeout(UPLOAD_TIMEOUT, read_chunks(&mut body, max_mib)).await else {
        let message = format!("the upload took over {} seconds", UPLOAD_TIMEOUT.as_secs());
        return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, message));
    };

    if result.is_err() {
        discard(body).await;
    }
    result
}

/// Reads and drops the body of a request that is about to be refused.
///
/// Most clients read the reply only once they have sent everything. The exception is a client that
/// sends `Expect`, which waits to be asked for its body.
pub(crate) async fn drain(request: Request) {
    if !request.headers().contains_key(header::EXPECT) {
        discard(request.into_body()).await;
    }
}

async fn read_chunks(body: &mut Body, max_mib: usize) -> Reply<Bytes> {
    let mut bytes = Vec::new();
    let mut permits = Vec::new();

    while let Some(chunk) = next_chunk(body).await {
        let Ok(chunk) = chunk else {
            return Err(Refusal::bad_request("the upload is cut short; send it again"));
        };
        if bytes.len() + chunk.len() > max_mib * MIB {
            return Err(too_large(max_mib));
        }

        let permit = UPLOAD_MEMORY.try_acquire_many(chunk.len() as u32);
        permits.push(permit.map_err(|_| Refusal::busy())?);
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into())
}

async fn next_chunk(body: &mut Body) -> Option<Result<Bytes, axum::Error>> {
    let frame = poll_fn(|waker| Pin::new(&mut *body).poll_frame(waker)).await?;

    // A frame of trailers holds no data, so it counts as an empty chunk.
    Some(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

async fn discard(mut body: Body) {
    let read_to_end = async { while let Some(Ok(_)) = next_chunk(&mut body).await {} };

    // The request is refused either way, so it does not matter if the time runs out.
    let _ = timeout(UPLOAD_TIMEOUT, read_to_end).await;
}

fn too_large(max_mib: usize) -> Refusal {
    let message = format!("the upload is past the limit of {max_mib} MiB");
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}
