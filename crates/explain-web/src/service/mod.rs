//! The service: a model alone, kept warm, that explains the pictures which it is sent.

mod routes;
mod server;

pub use self::server::{Service, ServiceOptions};
