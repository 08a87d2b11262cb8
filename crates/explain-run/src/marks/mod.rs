//! Audits a run for marks: things that many pictures of one class share and the others lack, such
//! as a watermark or a frame. A mark is pasted on other pictures to see whether the model relies on
//! it.

mod audited;
mod candidates;
mod experiment;
mod findings;
mod ignored;
mod leaning;
mod locating;
mod merging;
mod own_thing;
mod params;

pub(crate) use self::audited::MarkAudit;
pub use self::findings::{FoundMark, MarkSighting};
pub use self::ignored::IgnoredMarkCheck;
pub(crate) use self::own_thing::strongly_marked_classes;
pub(crate) use self::params::MARKS;
