//! Whether a word is in a picture, and where.

mod calibration;
mod detector;
mod map;
mod subject;

pub(crate) use self::calibration::{Calibration, outside_cone};
pub(crate) use self::detector::{Detector, Sighting};
pub(crate) use self::map::{Location, Map};
pub(crate) use self::map::{region_weights, within};
pub(crate) use self::subject::Subject;
