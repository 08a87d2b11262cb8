//! Looks for shortcuts, wrong labels and leaks. It changes nothing: a person judges each finding.

mod copies;
mod findings;
mod labels;
mod leaning;
mod marks;
mod merging;
mod whole;

pub use self::findings::{Audit, DoubtedLabel, FoundMark, IgnoredMarkCheck, MarkSighting};
pub(crate) use self::whole::{Auditor, summary};
