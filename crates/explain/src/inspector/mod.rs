//! The inspector: a run's explanations, served to a browser on the same computer.

mod fix;
mod guard;
mod image;
mod lists;
mod request;
mod routes;
mod saved;
mod uploads;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use self::fix::Workshop;
use self::request::{Refusal, Reply};
use self::saved::Saved;
use self::uploads::Uploads;
use crate::views::figure::Painter;
use crate::{Context, Error};

/// A server for one run's folder, which it never changes.
pub struct Inspector {
    site: Site,
    listener: TcpListener,
    address: SocketAddr,
}

/// What the requests share.
struct Site {
    run: Saved,
    uploads: Uploads,
    workshop: Workshop,
    painter: OnceLock<Painter>,
    context: Context,
}

impl Inspector {
    /// Reads the run and listens on 127.0.0.1. Port 0 takes any free one. `encoder` is for uploads,
    /// as in [`Predictor::new`](crate::Predictor::new).
    pub fn open(
        folder: &Path,
        port: u16,
        encoder: Option<&str>,
        context: &Context,
    ) -> Result<Self, Error> {
        let site = Site {
            run: Saved::open(folder)?,
            uploads: Uploads::new(encoder),
            workshop: Workshop::default(),
            painter: OnceLock::new(),
            context: context.clone(),
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let (address, listener) = listener
            .and_then(|listener| Ok((listener.local_addr()?, listener)))
            .map_err(|cause| {
                Error::Data(format!(
                    "cannot listen on port {port}: {cause}; give --port another, or 0 for any"
                ))
            })?;
        Ok(Self { site, listener, address })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers requests until the process ends.
    pub fn serve(self) -> Result<(), Error> {
        let serve = async {
            self.listener.set_nonblocking(true)?;
            axum::serve(
                tokio::net::TcpListener::from_std(self.listener)?,
                routes::router(Arc::new(self.site)),
            )
            .await
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime
            .and_then(|runtime| runtime.block_on(serve))
            .map_err(|cause| Error::Data(format!("the server failed: {cause}")))
    }
}

/// Does slow work on threads of its own, so that no page queues behind it.
fn aside<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Reply<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
    Ok(pool.map_err(Refusal::failure)?.install(work)?)
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
