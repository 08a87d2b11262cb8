//! Opens a run, and listens for browsers on this computer alone.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use explain_base::Result;
use explain_run::Context;

use super::access::Credentials;
use super::routes::router;
use super::state::InspectorState;
use crate::http::{Listener, Token};

/// A web server for browsing one run. It never changes the run's folder.
pub struct Inspector {
    state: InspectorState,
    listener: Listener,
    token: Token,
}

impl Inspector {
    /// Reads the run in `folder`, and opens a port on 127.0.0.1.
    ///
    /// Port 0 takes any free port. Without a `token`, the inspector draws a random one. `encoder`
    /// says where to find the encoder for uploaded pictures, as it does in
    /// [`Predictor::new`](explain_run::Predictor::new).
    pub fn open(
        folder: &Path,
        port: u16,
        token: Option<&str>,
        encoder: Option<&str>,
        context: &Context,
    ) -> Result<Self> {
        let token = Token::parse(token)?.unwrap_or_else(Token::random);
        let state = InspectorState::open(folder, encoder, context)?;
        let listener = Listener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))?;

        Ok(Self { state, listener, token })
    }

    /// Returns the address to open in a browser, which includes the token.
    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.listener.address, self.token.escaped())
    }

    /// Answers requests until SIGTERM or SIGINT.
    pub fn serve(self) -> Result<()> {
        let credentials = Credentials::new(self.token, self.listener.address.port());
        self.listener.serve(router(Arc::new(self.state), credentials))
    }
}
