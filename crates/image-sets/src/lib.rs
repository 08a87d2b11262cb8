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
mod masks;
mod picture;
mod reader;
mod spelling;
mod table;
mod text;
mod tones;
mod unlabelled;
mod usual_tones;
mod view;
mod walk;
mod watcher;

pub use catalogue::Official;
pub use cifar::cifar10;
pub use dataset::{Dataset, Split};
pub use download::Remote;
pub use error::Error;
pub use layouts::{Layout, find_layout};
pub use picture::{Content, Picture};
pub use reader::Reader;
pub use spelling::class_key;
pub use text::read_text;
pub use tones::Tones;
pub use view::{Edges, WHOLE};
pub use walk::{is_litter, pictures_at};
pub use watcher::Watcher;
