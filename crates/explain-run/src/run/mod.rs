//! The pipeline, and the one [`Run`]: made, saved, opened, fixed and evaluated.

mod changes;
mod edits;
mod evaluation;
mod fixing;
mod folder;
mod folds;
mod from_memory;
mod migration;
mod pipeline;
mod predictor;
mod prepared;
mod record;
pub mod thumbnail;

pub use self::edits::{Edits, Relabel};
pub use self::evaluation::Evaluation;
pub use self::folder::REPORT_FILE;
pub use self::from_memory::{Targets, TrainingData};
pub use self::pipeline::PREVIEWED;
pub use self::pipeline::run;
pub use self::predictor::Predictor;
pub use self::prepared::Prepared;
pub use self::prepared::review;
pub use self::record::Run;
