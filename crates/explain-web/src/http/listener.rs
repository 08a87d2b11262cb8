//! A port, and the loop that answers on it.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use axum::Router;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::{Error, Result};

const GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
}

impl Listener {
    pub(crate) fn bind(wanted: SocketAddr) -> Result<Self> {
        let bound = TcpListener::bind(wanted)
            .and_then(|socket| Ok(Self { address: socket.local_addr()?, socket }));
        bound.map_err(|cause| Error::Server { port: wanted.port(), cause })
    }

    /// SIGTERM or SIGINT ends it, once the requests in hand are answered or their time is up.
    pub(crate) fn serve(self, router: Router) -> Result<()> {
        let serve = async {
            self.socket.set_nonblocking(true)?;
            let (ended, (stop, stopped)) = (signalled()?, oneshot::channel::<()>());
            let server = axum::serve(tokio::net::TcpListener::from_std(self.socket)?, router);
            let server = tokio::spawn(
                server
                    .with_graceful_shutdown(async { stopped.await.unwrap_or_default() })
                    .into_future(),
            );
            ended.await;
            drop(stop);
            let _ = timeout(GRACE, server).await;
            Ok(())
        };
        let run = |runtime: Runtime| {
            let result = runtime.block_on(serve);
            runtime.shutdown_background();
            result
        };
        let result = Builder::new_current_thread().enable_all().build().and_then(run);
        result.map_err(|cause| Error::Server { port: self.address.port(), cause })
    }
}

/// Process 1 of a container hears only the signals that it asks for.
#[cfg(unix)]
fn signalled() -> io::Result<impl Future<Output = ()>> {
    use std::task::Poll;

    use tokio::signal::unix::{SignalKind, signal};
    let mut signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
    Ok(std::future::poll_fn(move |waker| {
        let is_heard = signals.iter_mut().any(|signal| signal.poll_recv(waker).is_ready());
        if is_heard { Poll::Ready(()) } else { Poll::Pending }
    }))
}

#[cfg(not(unix))]
fn signalled() -> io::Result<impl Future<Output = ()>> {
    Ok(async { tokio::signal::ctrl_c().await.unwrap_or_default() })
}
