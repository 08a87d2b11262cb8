//! Grounding: whether a word can be seen in a picture, and where.
//!
//! The encoder divides a picture into a square grid of patches, and merges similar patches into
//! regions. Each region has an embedding, which can be compared with a word's.

mod calibration;
mod detector;
mod map;
mod subject;

pub use self::calibration::{Calibration, outside_cone};
pub(crate) use self::detector::Rivals;
pub use self::detector::{Detector, Sighting};
pub(crate) use self::map::heat;
pub use self::map::{Location, Map, region_weights, within};
pub use self::subject::Subject;
