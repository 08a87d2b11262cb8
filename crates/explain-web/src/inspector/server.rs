//! Listens on this computer alone.

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use super::routes;
use super::state::InspectorState;
use crate::web::{Listener, Token};
use crate::{Context, Result};

/// A server for one run's folder, which it never changes.
pub struct Inspector {
    state: InspectorState,
    listener: Listener,
    token: Token,
}

impl Inspector {
    /// Reads the run and listens on 127.0.0.1. Port 0 takes any free one, and with no `token` it draws one.
    /// `encoder` is for uploads,
    /// as in [`Predictor::new`](crate::Predictor::new).
    pub fn open(
        folder: &Path,
        port: u16,
        token: Option<&str>,
        encoder: Option<&str>,
        context: &Context,
    ) -> Result<Self> {
        let token = Token::given(token)?.unwrap_or_else(Token::random);
        let state = InspectorState::open(folder, encoder, context)?;
        Ok(Self { state, token, listener: Listener::bind((Ipv4Addr::LOCALHOST, port).into())? })
    }

    /// The address to open, with its token.
    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.listener.address, self.token.escaped())
    }

    /// Answers requests until SIGTERM or SIGINT.
    pub fn serve(self) -> Result<()> {
        let router = routes::router(Arc::new(self.state), self.token, self.listener.address.port());
        self.listener.serve(router)
    }
}
