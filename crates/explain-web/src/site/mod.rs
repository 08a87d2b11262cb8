//! What the inspector and the labelling pages share: one server for a browser on this computer.

// Each group of modules uses only those above it.
pub(crate) mod access;
pub(crate) mod request;
pub(crate) mod sync;
pub(crate) mod thumbnails;

pub(crate) mod routing;

pub(crate) mod server;
