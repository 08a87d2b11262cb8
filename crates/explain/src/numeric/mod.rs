//! Arithmetic on rows, seeded random choices, statistics, and work on all threads.

mod grid;
mod k_means;
mod linear_algebra;
mod near_groups;
mod neighbours;
mod packed;
pub(crate) mod parallel;
mod ranking;
mod ridge;
mod rows;
mod sampling;
mod shrink;
mod significance;
mod splitter;
mod spread;
mod statistics;

pub(crate) use self::{
    grid::*, k_means::*, linear_algebra::*, near_groups::*, neighbours::*, packed::*,
};
pub(crate) use self::{
    ranking::*, ridge::*, rows::*, sampling::*, shrink::*, significance::*, splitter::*, spread::*,
    statistics::*,
};
