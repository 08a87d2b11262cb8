//! The rows that every format is read into, and the one way in which they become a dataset.
//!
//! A format's reader says only what its files say. Finding the pictures (`paths`), merging repeated
//! rows (`merging`), checking the labels (`plausibility`) and choosing the splits (`building`) are
//! the same for all.

mod building;
mod index;
mod merging;
mod paths;
mod plausibility;
mod row;
mod settling;
mod unlabelled;

pub(crate) use self::index::PictureIndex;
pub(crate) use self::plausibility::why_not_classes;
pub(crate) use self::row::{Row, Rows};
pub(crate) use self::unlabelled::{UNLABELLED, placeholder_classes};
