//! From a config to embeddings: of the pictures, the concepts and the class names.

mod cached_encoder;
mod classes;
mod concepts;
mod copies;
mod data;
mod export;
mod hold_out;
mod inputs;
mod labelled;
mod listing;
mod marks;
mod ready;
mod regions;
mod relabel;
mod relevance;
mod seeing;
mod sketch;
mod tally;
mod white;

pub use self::cached_encoder::{CachedEncoder, EmbeddedPictures};
pub(crate) use self::concepts::Concepts;
pub use self::data::SkippedImage;
pub(crate) use self::data::{Data, Examples, some_of};
pub(crate) use self::inputs::{Embedded, Inputs};
pub(crate) use self::labelled::Labelled;
pub use self::listing::Listing;
pub(crate) use self::listing::open_dataset;
pub(crate) use self::marks::{Pasted, RegionSet, Trials, cosines_to, mean_region};
pub(crate) use self::ready::listed_pictures;
pub(crate) use self::regions::{embed_all, embed_readable, write_regions};
pub(crate) use self::relevance::{Relevance, RelevanceFile};
pub(crate) use self::seeing::calibration_for;
pub(crate) use self::white::{settle_white, with_white};
