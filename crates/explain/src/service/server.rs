//! Loads the model, and listens.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::desk::Desk;
use super::routes;
use crate::run::encoder_for;
use crate::web::Listener;
use crate::{CachedEncoder, Context, Error, Model, Predictor};

const SHORTEST_TOKEN: usize = 8;

/// How a [`Service`] listens and answers. It has no `Debug`, which would print the token.
#[derive(Clone)]
#[non_exhaustive]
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
    /// As in [`Predictor::with_max_error`].
    pub max_error: Option<f64>,
    /// As in [`Predictor::with_false_alarms`].
    pub false_alarms: Option<f64>,
}

impl Default for ServiceOptions {
    fn default() -> Self {
        Self {
            host: None,
            port: 7878,
            token: None,
            queue: 32,
            encoder: None,
            max_error: None,
            false_alarms: None,
        }
    }
}

/// A server that explains the pictures which it is sent, and keeps none.
pub struct Service {
    desk: Desk,
    listener: Listener,
}

impl Service {
    /// Loads the model and its encoder's weights, and listens.
    pub fn open(model: &Path, options: &ServiceOptions, context: &Context) -> Result<Self, Error> {
        let token = options.token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        let is_sound = |token: &str| {
            token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic())
        };
        if token.map_or(options.host.is_some(), |token| !is_sound(token)) {
            return Err(Error::Config(format!(
                "--host needs a token, and a token at least {SHORTEST_TOKEN} ASCII characters with no space; set EXPLAIN_TOKEN"
            )));
        }
        let model = Model::load(model)?;
        let listener = Listener::bind(SocketAddr::new(
            options.host.unwrap_or(Ipv4Addr::LOCALHOST.into()),
            options.port,
        ))?;
        let encoder =
            CachedEncoder::uncached(&encoder_for(&model, options.encoder.as_deref())?, context)?;
        let (model_hash, quiet) = (model.hash(), context.clone().without_progress());
        let mut predictor = Predictor::with_encoder(model, encoder.with_context(&quiet), &quiet)?;
        if let Some(rate) = options.max_error {
            predictor = predictor.with_max_error(rate)?;
        }
        if let Some(rate) = options.false_alarms {
            predictor = predictor.with_false_alarms(rate)?;
        }
        encoder.image_tower()?;
        let [places, workers] =
            [options.queue.into(), rayon::current_num_threads() + 1].map(Semaphore::new);
        Ok(Self {
            desk: Desk {
                predictor,
                model_hash,
                token: token.map(String::from),
                places,
                workers: workers.into(),
            },
            listener,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Answers requests until SIGTERM, and then finishes those in hand.
    pub fn serve(self) -> Result<(), Error> {
        self.listener.serve(routes::router(Arc::new(self.desk)), true)
    }
}
