//! Marks are things that many pictures of one class share and the others lack, such as a watermark
//! or a frame. This module finds them, pastes them on other pictures, and learns to remove them.

mod pasting;
mod removal;
mod search;
mod stencil;

pub use self::pasting::{Lifted, Pasted, Paster, with_regions};
pub(crate) use self::removal::learn_projection;
pub use self::search::{RegionSet, cosines_to, mean_region};
