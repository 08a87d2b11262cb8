//! The native half of the Python package. Settings and explanations cross as JSON.

mod coder;
mod encoder;
mod listing;
mod model;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        coder::{code_f32, code_f64},
        encoder::Encoder,
        listing::Listing,
        model::{Explained, Model, describe, draw},
    };
}
