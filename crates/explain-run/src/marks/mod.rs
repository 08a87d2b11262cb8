//! Marks: things that many pictures of one class share and others lack, such as a stamp or a frame.
//! Here they are found, pasted on other pictures to see their effect, and removed.

mod candidates;
mod findings;
mod leaning;
mod merging;
mod own_thing;
mod pasting;
mod removal;
mod search;
mod stencil;

pub use self::candidates::{FEWEST_PICTURES, strongly_marked_classes};
pub use self::findings::{FoundMark, IgnoredMarkCheck, MarkSighting};
pub use self::leaning::MarkAudit;
pub use self::removal::learn_projection;
