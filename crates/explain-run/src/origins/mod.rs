//! Looks for classes that can be told by traits which should say nothing about them, such as their
//! files' size or the site in a table's column.
//!
//! Each trait gets a blind baseline: a classifier that sees nothing else. If that one tells a class
//! from the rest, the class probably came from another source, and a model may learn the source.

mod columns;
mod description;
mod embedding;
mod finding;
mod params;
mod reliance;
mod sample;
mod search;
mod traits;

pub use self::finding::{ClassCount, EmbeddingProbe, Origin, TraitKind};
pub use self::reliance::Reliance;
pub(crate) use self::search::{OriginSearch, Origins};
pub(crate) use self::traits::BORDER;
