//! Gives a word only the credit that it has earned.
//!
//! A seen word gets first pick of the whole picture's embedding, and anchoring has turned it toward
//! its class. So the code may credit "a snowfield" with all that says "skis". To find out, the
//! word's place is painted over, and the picture is judged again. The word keeps no more than the
//! score lost, and the rest goes to one entry for the subject as a whole. No logit changes.

mod check;
mod claim;
mod earning;
mod estimate;
mod painting;
mod params;
mod sharing;

pub use self::check::STRONG_CONTRIBUTION;
pub use self::painting::Originals;
