//! The pages on which a user labels a folder of pictures, and then trains a model on it.

// Each group of modules uses only those above it.

// What all requests share.
mod seats;
mod state;

// The work in the background.
mod snapshot;
mod training;
mod workers;

// What every view shows.
mod progress;

// The views.
mod changes;
mod grid;
mod next;

// The server.
mod routes;
mod server;

pub use self::server::Labeller;
pub use self::state::LabellerOptions;
