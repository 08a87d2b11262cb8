#![doc = include_str!("../README.md")]

mod archive;
mod catalogue;
mod cifar;
mod dataset;
mod decode;
mod download;
mod error;
mod folders;
mod listed;
mod picture;
mod table;
mod text;
mod walk;

pub use catalogue::{Official, Watcher};
pub use cifar::cifar10;
pub use dataset::{Dataset, Split};
pub use download::Remote;
pub use error::Error;
pub use folders::folders;
pub use picture::{Content, Picture};
pub use table::table;
pub use text::read_text;
pub use walk::pictures_at;
