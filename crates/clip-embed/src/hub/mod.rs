//! Models from the Hugging Face hub, in the cache that Python's clients share.

mod client;
mod names;
mod session;

pub use self::client::Hub;
pub use self::names::{DEFAULT_MODEL, full_name};
pub use self::session::Download;
