//! Loads the model, and opens the service's port.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use explain_base::{Error, Result};
use explain_model::{Cautions, Model};
use explain_run::{Context, Predictor};
use tokio::sync::Semaphore;

use super::routes::{ServiceState, router};
use crate::http::{Listener, Token};

/// How a [`Service`] listens and answers. It has no `Debug`, because that would print the token.
#[derive(Clone)]
pub struct ServiceOptions {
    /// The address to listen on, in place of 127.0.0.1. Setting it requires a token.
    pub host: Option<IpAddr>,
    /// The port to listen on. Port 0 takes any free one.
    pub port: u16,
    /// The secret that a request for a prediction must send, as `Authorization: Bearer TOKEN`.
    pub token: Option<String>,
    /// The most requests that may be waiting or in progress. Any more get the status 503.
    pub queue: u16,
    /// Where to find the encoder, as in [`Predictor::new`].
    pub encoder: Option<String>,
    /// The rules that decide which predictions are marked for review.
    pub cautions: Cautions,
}

/// A web server that explains the pictures which are sent to it. It keeps none of them.
pub struct Service {
    state: ServiceState,
    listener: Listener,
}

impl Service {
    /// Loads the model and its encoder's weights, and opens the port.
    pub fn open(model: &Path, options: ServiceOptions, context: &Context) -> Result<Self> {
        let token = Token::parse(options.token.as_deref())?;
        if options.host.is_some() && token.is_none() {
            return Err(Error::Config("--host needs a token; set EXPLAIN_TOKEN".into()));
        }

        let model = Model::load(model)?;

        // The port is opened before the encoder is loaded, so that a busy port fails at once.
        let host = options.host.unwrap_or(Ipv4Addr::LOCALHOST.into());
        let listener = Listener::bind(SocketAddr::new(host, options.port))?;

        let predictor = Predictor::for_uploads(model.into(), options.encoder.as_deref(), context)?;
        let state = ServiceState {
            predictor: predictor.with_cautions(options.cautions)?,
            token,
            queue: Semaphore::new(options.queue.into()),
            workers: Arc::new(Semaphore::new(rayon::current_num_threads() + 1)),
        };
        Ok(Self { state, listener })
    }

    /// Returns the address that the service listens on.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Answers requests until SIGTERM or SIGINT. Those in progress then get five seconds to finish.
    pub fn serve(self) -> Result<()> {
        self.listener.serve(router(Arc::new(self.state)))
    }
}
