#![doc = include_str!("../README.md")]

pub mod heat_map;
mod png;
pub mod sketch;
pub mod thumbnail;

pub use png::encode_png;
