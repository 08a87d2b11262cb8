#![doc = include_str!("../README.md")]

// Each module uses only those above it.
mod views;

#[cfg(feature = "inspector")]
mod http;

#[cfg(feature = "inspector")]
mod site;

#[cfg(feature = "inspector")]
mod inspector;
#[cfg(feature = "inspector")]
mod service;

#[cfg(feature = "inspector")]
mod labeller;

#[cfg(feature = "inspector")]
pub use self::inspector::Inspector;
#[cfg(feature = "inspector")]
pub use self::labeller::{Labeller, LabellerOptions};
#[cfg(feature = "inspector")]
pub use self::service::{Service, ServiceOptions};
pub use self::views::verdict::verdict;
pub use self::views::{
    Contender, Figures, IdentificationKey, Preview, contenders, fill, plot, save_run, to_svg,
    verdict,
};
