#![doc = include_str!("../README.md")]

mod archive;
mod catalogue;
mod cifar;
mod dataset;
mod decode;
mod download;
mod error;
mod folders;
mod layouts;
mod listed;
mod picture;
mod spelling;
mod table;
mod text;
mod view;
mod walk;
mod watcher;
mod white;

pub use catalogue::Official;
pub use cifar::cifar10;
pub use dataset::{Dataset, Split};
pub use download::Remote;
pub use error::Error;
pub use folders::{folders, labelled_folders};
pub use layouts::{Layout, find_layout};
pub use picture::{Content, Picture};
pub use spelling::class_key;
pub use table::table;
pub use text::read_text;
pub use view::{Edges, WHOLE};
pub use walk::{is_litter, pictures_at};
pub use watcher::Watcher;
pub use white::usual_white;
