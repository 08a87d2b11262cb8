#![doc = include_str!("../README.md")]

mod accuracy;
mod estimate;
mod grid;
mod recovery;
mod recovery_plots;
mod results;
mod summary;

pub use self::accuracy::reproduce_accuracy;
pub use self::grid::RecoveryConfig;
pub use self::recovery::reproduce_recovery;
