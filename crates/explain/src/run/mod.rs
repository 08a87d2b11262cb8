//! The pipeline, and the one [`Run`]: made, saved and opened.

mod edits;
mod evaluation;
mod fixing;
mod folder;
mod from_memory;
mod patterns;
mod pipeline;
mod predictor;
mod record;

pub use self::edits::{Edits, MarkBox, Relabel};
pub use self::evaluation::Evaluation;
pub(crate) use self::pipeline::gather;
pub use self::pipeline::run;
pub use self::predictor::Predictor;
pub(crate) use self::predictor::encoder_for;
pub use self::record::Run;
