//! Arithmetic on rows, seeded random choices, averages, and work on all threads.

pub(crate) mod averages;
pub(crate) mod chance;
pub(crate) mod grid;
pub(crate) mod k_means;
pub(crate) mod matrices;
pub(crate) mod neighbours;
pub(crate) mod packed;
pub(crate) mod parallel;
pub(crate) mod rows;
pub(crate) mod sampling;
pub(crate) mod shrink;
