//! From a config to embeddings: of the pictures, the concepts and the class names.

mod cached_encoder;
mod classes;
mod concept_columns;
mod concepts;
mod copies;
mod examples;
mod export;
mod folds;
mod groups;
mod inputs;
mod labelled;
mod lessons;
mod listing;
mod method_choice;
mod picture_embedding;
mod ready;
mod regions;
mod relabel;
mod relevance;
mod several_labels;
mod sketch;

mod subject;

pub use self::cached_encoder::CachedEncoder;
pub(crate) use self::classes::spoken_names;
pub use self::examples::SkippedImage;
pub(crate) use self::examples::{Dataset, Examples};
pub(crate) use self::folds::dealt;
pub(crate) use self::groups::numbered;
pub(crate) use self::inputs::Inputs;
pub(crate) use self::labelled::Labelled;
pub use self::listing::Listing;
pub(crate) use self::listing::{open_dataset, settle_tones, with_tones};
pub(crate) use self::method_choice::MethodChoice;
pub use self::picture_embedding::{EmbeddedPictures, Needs};
pub(crate) use self::ready::listed_pictures;
pub(crate) use self::regions::write_regions;
pub(crate) use self::relevance::{Relevance, RelevanceFile};
pub use self::subject::SubjectChoice;
pub(crate) use self::subject::small_side;
