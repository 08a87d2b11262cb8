#![doc = include_str!("../README.md")]

mod architecture;
mod checkpoint;
mod encoder;
mod error;
mod hub;
mod precision;
mod preprocess;
mod resize;
mod stock;
mod tokenize;
mod towers;
mod transfer;
mod tuned;
mod weights;

pub use checkpoint::Checkpoint;
pub use encoder::{Backend, Encoder};
pub use error::Error;
pub use hub::{DEFAULT_MODEL, DEFAULT_REVISION, Download, Hub};
pub use precision::Precision;
pub use tokenize::{Tokenizer, Tokens};
pub use towers::{ImageTower, TextTower};
