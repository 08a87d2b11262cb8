//! Audits a run for marks: things that many pictures of one class share and the others lack, such
//! as a watermark or a frame. A mark is pasted on other pictures to see whether the model relies on
//! it.

mod candidates;
mod findings;
mod leaning;
mod locating;
mod merging;
mod own_thing;
mod params;

pub use self::findings::{FoundMark, IgnoredMarkCheck, MarkSighting};
pub(crate) use self::leaning::MarkAudit;
pub(crate) use self::own_thing::strongly_marked_classes;
pub(crate) use self::params::MARKS;
