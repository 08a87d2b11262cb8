#![doc = include_str!("../README.md")]

mod address;
mod agent;
mod checksum;
mod client;
mod download;
mod error;
mod retry;

pub use address::without_secrets;
pub use agent::{READ_TIMEOUT, ureq_chooses_right_proxy};
pub use checksum::Checksum;
pub use client::{Client, Headers};
pub use download::{Destination, RemoteFile};
pub use error::Error;
