#![doc = include_str!("../README.md")]

mod coder;
mod dictionary;
mod dot;
mod error;
mod gram;
mod kernel;
mod memory;
mod norm;
mod params;
mod path;
mod product;
mod pursuit;
mod real;
mod search;
mod select;
mod shortlist;

pub use coder::Coder;
pub use dictionary::Dictionary;
pub use error::Error;
pub use path::{Path, SparseCode, Step, Stop};
pub use pursuit::{Pursuit, Rule};
pub use real::Real;
pub use shortlist::{Selection, Sign};
