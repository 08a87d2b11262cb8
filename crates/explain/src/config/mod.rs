//! What the user asked for, checked once.

mod builtin;
mod check;
mod choices;
mod chosen;
mod fixes;
mod images;
mod keys;
mod load;
mod moved;

pub(crate) use self::builtin::VOCABULARY;
pub(crate) use self::choices::pin;
pub(crate) use self::fixes::{IgnoredMark, MarkPlace};
pub use self::keys::Config;
pub(crate) use self::keys::{ConceptsConfig, DataConfig, DataKind, ListCopy, PatternName};
pub(crate) use self::load::{LIST_COPY_FILE, parse_toml, read_toml};
pub(crate) use self::moved::Moved;
