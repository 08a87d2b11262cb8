//! Marks: things that many pictures of one class share and others lack, such as a stamp or a frame.

mod ignore;
mod search;
mod stencil;
mod trials;

pub(super) use self::ignore::ignore_marks;
pub(crate) use self::search::{RegionSet, cosines_to, mean_region};
pub(crate) use self::trials::{Pasted, Trials};
