//! Looks for shortcuts, wrong labels and leaks. It changes nothing: a person judges each finding.

mod findings;
mod labels;
mod surroundings;

pub use self::findings::Audit;
pub use self::findings::summary;
pub use self::labels::DoubtedLabel;
pub use self::surroundings::{ClassSurroundings, Surroundings};
