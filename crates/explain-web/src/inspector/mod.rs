//! The inspector: a run's explanations, served to a browser on the same computer.

mod access;
mod audit;
mod files;
mod fix;
mod image;
mod lists;
mod request;
mod routes;
mod server;
mod state;
mod teach;
mod thumbnails;
mod uploads;

pub use self::server::Inspector;
