//! Whether a word is in a picture, and where.

mod calibration;
mod detector;
mod map;
mod subject;

pub use self::calibration::{Calibration, outside_cone};
pub use self::detector::{Detector, Sighting};
pub use self::map::{Location, Map};
pub use self::map::{region_weights, within};
pub use self::subject::Subject;
