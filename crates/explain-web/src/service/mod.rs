//! The service keeps one model loaded, and explains the pictures that are sent to it over HTTP.

mod routes;
mod server;

pub use self::server::{Service, ServiceOptions};
