//! The one way to train a model. A run, each fold, a sweep, a fix, a baseline and Python call it.

mod chains;
mod clock;
mod heads;
mod hidden_signs;
mod lessons;
mod prepare;
mod promises;
mod rare_class;
mod review;
mod sightings;
mod stages;
mod subject_choice;
mod vocabulary;

pub use self::clock::Clock;
pub use self::prepare::{Prepared, prepare};
pub use self::rare_class::balancing_handicaps;
pub use self::review::{Rejection, VocabularyReview};
pub use self::sightings::sample_sightings;
pub use self::stages::{Fitted, fit, fit_each_sparsity};
pub use self::subject_choice::SubjectChoice;
pub use self::vocabulary::choose_words;
