#![doc = include_str!("../README.md")]

mod error;
pub mod files;
pub mod numbers;
pub mod output;
mod progress;

pub use self::error::{Error, Result, Unusable};
pub use self::progress::{Event, Progress, Stage, Unit};
