//! Presents explanations and measures to people, as sentences, pages and figures.

mod anchors;
mod comparison;
pub(crate) mod confusion;
mod coverage;
mod figure;
mod figure_folder;
mod key;
pub(crate) mod maps;
pub(crate) mod origins;
pub(crate) mod painter;
pub mod plot;
mod preview;
mod report;
pub(crate) mod sentence;
pub(crate) mod strengths;
mod templates;
pub(crate) mod turns;
pub mod verdict;

pub use self::comparison::{Contender, contenders};
pub use self::figure::to_svg;
pub use self::figure_folder::Figures;
pub use self::key::IdentificationKey;
pub use self::preview::Preview;
pub use self::report::save_run;
pub use self::templates::fill;
