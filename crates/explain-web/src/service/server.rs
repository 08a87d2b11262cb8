//! Loads the model, and listens.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::routes::{ServiceState, router};
use crate::web::{Listener, Token};
use crate::{Cautions, Context, Error, Model, Predictor, Result};

/// How a [`Service`] listens and answers. It has no `Debug`, which would print the token.
#[derive(Clone)]
pub struct ServiceOptions {
    /// The address to listen on, in place of 127.0.0.1. It needs a token.
    pub host: Option<IpAddr>,
    /// 0 takes any free one.
    pub port: u16,
    /// What a prediction must send as `Authorization: Bearer`.
    pub token: Option<String>,
    /// The most requests in hand. More are answered 503.
    pub queue: u16,
    /// As in [`Predictor::new`].
    pub encoder: Option<String>,
    /// Which predictions are marked.
    pub cautions: Cautions,
}

/// A server that explains the pictures which it is sent, and keeps none.
pub struct Service {
    state: ServiceState,
    listener: Listener,
}

impl Service {
    /// Loads the model and its encoder's weights, and listens.
    pub fn open(model: &Path, options: ServiceOptions, context: &Context) -> Result<Self> {
        let ServiceOptions { host, port, token, queue, encoder, cautions } = options;
        let token = Token::given(token.as_deref())?;
        if host.is_some() && token.is_none() {
            return Err(Error::Config("--host needs a token; set EXPLAIN_TOKEN".into()));
        }
        let model = Model::load(model)?;
        let listener =
            Listener::bind(SocketAddr::new(host.unwrap_or(Ipv4Addr::LOCALHOST.into()), port))?;
        let predictor = Predictor::for_uploads(model.into(), encoder.as_deref(), context)?
            .with_cautions(cautions)?;
        let [queue, workers] = [queue.into(), rayon::current_num_threads() + 1].map(Semaphore::new);
        let state = ServiceState { predictor, token, queue, workers: workers.into() };
        Ok(Self { state, listener })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Answers requests until SIGTERM or SIGINT, and then gives those in hand five seconds.
    pub fn serve(self) -> Result<()> {
        self.listener.serve(router(Arc::new(self.state)))
    }
}
