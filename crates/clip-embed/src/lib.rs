#![doc = include_str!("../README.md")]

mod architecture;
mod candle;
mod checkpoint;
mod encoder;
mod error;
mod files;
mod hub;
mod json;
mod patches;
mod precision;
mod preprocess;
mod regions;
mod resize;
mod rollout;
mod tokenize;
mod towers;
mod tuned;
mod weights;

pub use candle::has_gpu;
pub use checkpoint::Checkpoint;
pub use encoder::{Backend, Encoder};
pub use error::Error;
pub use hub::{DEFAULT_MODEL, Download, Hub, full_name};
pub use precision::Precision;
pub use regions::Regions;
pub use tokenize::{Tokenizer, Tokens};
pub use towers::{ImageTower, TextTower};
