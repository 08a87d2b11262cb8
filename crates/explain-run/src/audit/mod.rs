//! Looks for shortcuts, wrong labels and data leakage. An audit changes nothing, because a person
//! must judge each finding.

mod checks;
mod findings;
mod labels;
mod origins;
mod retests;
mod surroundings;
mod text;

pub use self::findings::Audit;
pub(crate) use self::findings::summary;
pub use self::labels::DoubtedLabel;
pub(crate) use self::origins::find_origins;
pub(crate) use self::retests::retest_ignored;
pub use self::surroundings::{ClassSurroundings, Surroundings};
