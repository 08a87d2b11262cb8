//! Whether a word is in a picture, and where.

mod calibration;
mod detector;
mod map;

pub(crate) use self::calibration::Calibration;
pub(crate) use self::detector::{Detector, Sighting};
pub(crate) use self::map::{Map, Place};
