#![doc = include_str!("../README.md")]

mod cifar;
mod dataset;
mod decode;
mod error;
mod picture;
mod walk;

pub use cifar::cifar10;
pub use dataset::{Dataset, Split};
pub use error::Error;
pub use picture::{Content, Picture};
pub use walk::pictures_at;
