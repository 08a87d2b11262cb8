//! Opens a run, and serves it.

use std::path::Path;
use std::sync::Arc;

use explain_base::Result;
use explain_run::Context;

use super::routes::{home, routes};
use super::state::InspectorState;
use crate::site::routing::slot_with;
use crate::site::server::Site;

/// A web server for browsing one run. It never changes the run's folder.
pub struct Inspector {
    state: InspectorState,
    site: Site,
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
        let state = InspectorState::open(folder, encoder, context)?;
        Ok(Self { state, site: Site::open(port, token)? })
    }

    /// Returns the address to open in a browser, which includes the token.
    pub fn url(&self) -> String {
        self.site.url()
    }

    /// Answers requests until SIGTERM or SIGINT.
    pub fn serve(self) -> Result<()> {
        let slot = slot_with(Arc::new(self.state));
        self.site.serve(routes(slot.clone()).merge(home(slot)))
    }
}
