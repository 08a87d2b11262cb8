//! The options that several commands share.

mod data;
mod encoder;
pub mod heading;
mod overrides;
mod paths;
mod server;

pub use self::data::DataArguments;
pub use self::encoder::ModelEncoder;
pub use self::overrides::Overrides;
pub use self::paths::{destination, pictures_at};
pub use self::server::ServerArguments;
