//! A port, and the loop that answers on it.

use std::io;
use std::net::{SocketAddr, TcpListener};

use axum::Router;

use crate::{Error, Result};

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

    /// With `heeds_sigterm`, that signal ends it once the requests in hand are answered.
    pub(crate) fn serve(self, router: Router, heeds_sigterm: bool) -> Result<()> {
        let serve = async {
            self.socket.set_nonblocking(true)?;
            let server = axum::serve(tokio::net::TcpListener::from_std(self.socket)?, router);
            if heeds_sigterm {
                server.with_graceful_shutdown(terminated()?).await
            } else {
                server.await
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime
            .and_then(|runtime| runtime.block_on(serve))
            .map_err(|cause| Error::Server { port: self.address.port(), cause })
    }
}

#[cfg(unix)]
fn terminated() -> io::Result<impl Future<Output = ()>> {
    let mut signal = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    Ok(async move { signal.recv().await.unwrap_or_default() })
}

#[cfg(not(unix))]
fn terminated() -> io::Result<impl Future<Output = ()>> {
    Ok(std::future::pending())
}
