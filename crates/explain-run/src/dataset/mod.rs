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
pub use self::classes::spoken_names;
pub use self::examples::SkippedImage;
pub use self::examples::{Dataset, Examples};
pub use self::folds::dealt;
pub use self::groups::numbered;
pub use self::inputs::Inputs;
pub use self::labelled::Labelled;
pub use self::listing::Listing;
pub use self::listing::{open_dataset, settle_tones, with_tones};
pub use self::method_choice::MethodChoice;
pub use self::picture_embedding::{EmbeddedPictures, Needs};
pub use self::ready::listed_pictures;
pub use self::regions::write_regions;
pub use self::relevance::{Relevance, RelevanceFile};
pub use self::subject::SubjectChoice;
pub use self::subject::small_side;
