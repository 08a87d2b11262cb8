//! The native half of the Python package, imported there as `explain._native`.
//!
//! Arrays cross the boundary as NumPy arrays. Settings and explanations cross it as JSON, so that
//! their fields are defined only once, in Rust. `explain/_native.pyi` has the Python signatures.

mod coder;
mod config;
mod encoder;
mod errors;
mod explanations;
mod groups;
mod json;
mod listing;
mod model;
mod pictures;
mod training;
mod worker;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        coder::{code_f32, code_f64},
        config::read_config,
        encoder::Encoder,
        explanations::{Explanations, describe},
        groups::group_key,
        listing::Listing,
        model::{Model, draw},
    };
}
