#![doc = include_str!("../README.md")]

mod archive;
mod catalogue;
mod cifar;
mod dataset;
mod decode;
mod download;
mod error;
mod listed;
mod picture;
mod walk;

pub use catalogue::{Official, Watcher};
pub use cifar::cifar10;
pub use dataset::{Dataset, Split};
pub use download::Remote;
pub use error::Error;
pub use picture::{Content, Picture};
pub use walk::pictures_at;
