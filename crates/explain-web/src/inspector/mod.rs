//! The inspector serves a run's explanations to a browser on the same computer.

// Each group of modules uses only those above it.

// What all requests share.
mod case;
mod state;

// The parts that several views are made of.
mod cards;
mod overview;
mod signs;
mod tiles;
mod uploads;
mod what_if;

// The views.
mod audit;
mod classes;
mod concepts;
mod files;
mod fix;
mod image;
mod images;
mod search;
mod teach;
mod training;

// The server.
mod routes;
mod server;

pub(crate) use self::routes::routes;
pub use self::server::Inspector;
pub(crate) use self::state::InspectorState;
