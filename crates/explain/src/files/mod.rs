//! Plain formats: text and NumPy arrays.

pub(crate) mod npy;
pub(crate) mod text;
