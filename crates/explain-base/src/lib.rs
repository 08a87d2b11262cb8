//! What every layer of `explain` shares: its errors, its reports of progress, plain file formats,
//! and the one safe way to write a file.
#![allow(missing_docs)]

mod error;
pub mod files;
pub mod numbers;
pub mod output;
mod progress;

pub use self::error::{Error, Result, Unusable};
pub use self::progress::{Event, Progress, Stage, Unit};
