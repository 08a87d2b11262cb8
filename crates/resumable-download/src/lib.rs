#![doc = include_str!("../README.md")]

mod checksum;
mod client;
mod error;
mod patience;
mod proxy;
mod tunnel;

pub use checksum::Checksum;
pub use client::{Client, Headers, Wanted};
pub use error::{Error, without_secrets};
