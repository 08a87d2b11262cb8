//! Explanations and measures as people read them.

mod anchors;
mod audit;
mod comparison;
mod confusion;
mod coverage;
mod figure;
mod maps;
pub(crate) mod plot;
mod preview;
mod report;
mod sentence;
mod strengths;
mod table;
mod templates;
mod terminal;
mod verdict;

pub(crate) use self::confusion::Confusion;
pub use self::figure::Figures;
pub(crate) use self::figure::Painter;
pub(crate) use self::maps::overlay_of_all;
pub use self::preview::Preview;
pub(crate) use self::report::take_turns;
pub(crate) use self::sentence::sentence;
pub(crate) use self::strengths::{carriers, strongest, strongest_over};
pub use self::table::{check_codes, save_codes, save_table, write_table};
pub(crate) use self::templates::fill;
