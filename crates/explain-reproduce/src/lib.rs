//! The paper's experiments, each as a table, plots and a page.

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
