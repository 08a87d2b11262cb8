//! Arithmetic on rows, seeded random choices, statistics, and work on all threads.
#![allow(missing_docs)]

mod grid;
mod k_means;
mod linear_algebra;
mod near_groups;
mod neighbours;
mod packed;
pub mod parallel;
mod ranking;
mod ridge;
mod rows;
mod sampling;
mod shrink;
mod significance;
mod splitter;
mod spread;
mod statistics;

pub use self::{
    grid::*, k_means::*, linear_algebra::*, near_groups::*, neighbours::*, packed::*,
};
pub use self::{
    ranking::*, ridge::*, rows::*, sampling::*, shrink::*, significance::*, splitter::*, spread::*,
    statistics::*,
};
