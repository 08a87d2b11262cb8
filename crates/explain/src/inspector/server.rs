//! Listens on this computer alone.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use super::routes;
use super::state::InspectorState;
use crate::web::Listener;
use crate::{Context, Result};

/// A server for one run's folder, which it never changes.
pub struct Inspector {
    state: InspectorState,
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
    ) -> Result<Self> {
        let state = InspectorState::open(folder, encoder, context)?;
        Ok(Self { state, listener: Listener::bind((Ipv4Addr::LOCALHOST, port).into())? })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Answers requests until the process ends.
    pub fn serve(self) -> Result<()> {
        self.listener.serve(routes::router(Arc::new(self.state)), false)
    }
}
