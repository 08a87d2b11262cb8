#![doc = include_str!("../README.md")]

mod coder;
mod dictionary;
mod error;
mod gram;
mod kernel;
mod path;
mod pursuit;
mod real;
mod search;
mod shortlist;

pub use coder::Coder;
pub use dictionary::Dictionary;
pub use error::Error;
pub use path::{Path, SparseCode, Step, Stop};
pub use pursuit::{Pursuit, Rule};
pub use real::Real;
pub use shortlist::{Selection, Sign};
