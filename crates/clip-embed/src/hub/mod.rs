//! Models from the Hugging Face hub, in the cache that Python's clients share.
//!
//! [`Hub`] looks for a model in the cache. If files are missing, `model` decides which ones to
//! fetch, and `remote` fetches each of them: `transfer` downloads it with the `hf-hub` crate, and
//! the `resumable-download` crate adds any bytes that `hf-hub` could not get and checks the hash.

mod cache;
mod client;
mod environment;
mod model;
mod names;
mod remote;
mod token;
mod transfer;

pub use self::client::Hub;
pub use self::names::{DEFAULT_MODEL, full_name};
pub use self::remote::Download;
