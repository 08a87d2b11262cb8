//! Listens on this computer alone.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use super::routes;
use super::site::Site;
use crate::web::Listener;
use crate::{Context, Error};

/// A server for one run's folder, which it never changes.
pub struct Inspector {
    site: Site,
    listener: Listener,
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
        let site = Site::open(folder, encoder, context)?;
        Ok(Self { site, listener: Listener::bind((Ipv4Addr::LOCALHOST, port).into())? })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Answers requests until the process ends.
    pub fn serve(self) -> Result<(), Error> {
        self.listener.serve(routes::router(Arc::new(self.site)), false)
    }
}
