#![doc = include_str!("../README.md")]

pub mod fine_sketch;
pub mod heat_map;
pub mod overlay;
mod png;
pub mod sketch;
pub mod thumbnail;
pub mod traits;

pub use png::encode_png;
