//! Opens a port, and answers requests on it until the process is told to stop.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use axum::Router;
use explain_base::{Error, Result};
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::time::timeout;

/// After a signal to stop, the requests in progress get this long to finish.
const GRACE_PERIOD: Duration = Duration::from_secs(5);

/// An open port that does not answer requests yet.
pub(crate) struct Listener {
    socket: TcpListener,
    /// This is the address that was bound. It has the real port, even if port 0 was asked for.
    pub address: SocketAddr,
}

impl Listener {
    pub(crate) fn bind(wanted: SocketAddr) -> Result<Self> {
        let to_error = |cause| Error::Server { port: wanted.port(), cause };

        let socket = TcpListener::bind(wanted).map_err(to_error)?;
        let address = socket.local_addr().map_err(to_error)?;
        Ok(Self { socket, address })
    }

    /// Answers requests until SIGTERM or SIGINT, and then until the grace period ends at most.
    pub(crate) fn serve(self, router: Router) -> Result<()> {
        let port = self.address.port();
        let to_error = |cause| Error::Server { port, cause };

        let runtime = Builder::new_current_thread().enable_all().build().map_err(to_error)?;
        let result = runtime.block_on(serve_until_signal(self.socket, router));

        // Dropping the runtime would wait for slow work, such as a refit, that nobody wants now.
        runtime.shutdown_background();
        result.map_err(to_error)
    }
}

async fn serve_until_signal(socket: TcpListener, router: Router) -> io::Result<()> {
    let signal = stop_signal()?;

    socket.set_nonblocking(true)?;
    let socket = tokio::net::TcpListener::from_std(socket)?;

    // The server takes no new connections once `keep_running` is dropped.
    let (keep_running, dropped) = oneshot::channel::<()>();
    let shutdown = async { dropped.await.unwrap_or_default() };
    let server = axum::serve(socket, router).with_graceful_shutdown(shutdown);
    let server = tokio::spawn(server.into_future());

    signal.await;
    drop(keep_running);

    let _ = timeout(GRACE_PERIOD, server).await;
    Ok(())
}

/// Returns a future that ends at SIGTERM or SIGINT. The server must ask for both, because the
/// first process of a container receives only the signals that it has a handler for.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use std::task::Poll;

    use tokio::signal::unix::{SignalKind, signal};

    let mut signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];

    Ok(std::future::poll_fn(move |waker| {
        let has_arrived = signals.iter_mut().any(|signal| signal.poll_recv(waker).is_ready());
        if has_arrived { Poll::Ready(()) } else { Poll::Pending }
    }))
}

/// Returns a future that ends at Ctrl-C.
#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { tokio::signal::ctrl_c().await.unwrap_or_default() })
}
