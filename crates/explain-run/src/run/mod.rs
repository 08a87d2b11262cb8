//! A [`Run`], and how one is made, saved, opened, fixed and evaluated.

mod before_and_after;
mod changes;
mod edits;
mod evaluation;
mod fixing;
mod folder;
mod folds;
mod from_memory;
mod judged;
mod key;
mod migration;
mod opening;
mod pattern_examples;
mod pipeline;
mod predictor;
mod prepared;
mod record;
mod review;
mod saving;
mod versus;

pub use self::before_and_after::{Change, Retried};
pub use self::edits::{Edits, Relabel};
pub use self::evaluation::Evaluation;
pub use self::folder::REPORT_FILE;
pub use self::from_memory::{ConceptAnswers, SignValues, Targets, TrainingData, fit};
pub use self::key::{Hits, KeyExample, TriedKey, TriedLead};
pub use self::pipeline::{PREVIEWED_PER_CLASS, run};
pub use self::predictor::{Predictor, Scrutiny};
pub use self::prepared::PreparedRun;
pub use self::record::{Run, TrainingPicture};
pub use self::review::{Review, review};
