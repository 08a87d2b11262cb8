//! Looks for shortcuts, wrong labels and data leakage. An audit changes nothing, because a person
//! must judge each finding.

mod findings;
mod labels;
mod surroundings;
mod text;

pub use self::findings::Audit;
pub(crate) use self::findings::summary;
pub use self::labels::DoubtedLabel;
pub use self::surroundings::{ClassSurroundings, Surroundings};
