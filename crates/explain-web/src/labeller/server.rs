//! Opens a folder of pictures and its table of labels, and serves them.

use std::sync::Arc;

use explain_base::Result;
use explain_run::Context;

use super::routes::routes;
use super::state::{LabellerOptions, LabellerState};
use super::{training, workers};
use crate::site::server::Site;

/// A web server on which a user labels pictures, trains a model on them, and inspects it.
pub struct Labeller {
    state: LabellerState,
    site: Site,
}

impl Labeller {
    /// Lists the pictures, reads the table, and opens a port on 127.0.0.1.
    ///
    /// Port 0 takes any free port. Without a `token`, a random one is drawn.
    pub fn open(
        options: LabellerOptions,
        port: u16,
        token: Option<&str>,
        context: &Context,
    ) -> Result<Self> {
        let site = Site::open(port, token)?;
        Ok(Self { state: LabellerState::open(options, context)?, site })
    }

    /// Returns the address to open in a browser, which includes the token.
    pub fn url(&self) -> String {
        self.site.url()
    }

    /// Embeds the pictures in the background, and answers requests until SIGTERM or SIGINT. The
    /// background threads end only with the process.
    pub fn serve(self) -> Result<()> {
        let state = Arc::new(self.state);
        training::reopen_last(&state);
        workers::start(&state);
        self.site.serve(routes(state))
    }
}
