//! Plain formats: text and NumPy arrays.

mod npy;
mod text;

pub(crate) use self::npy::*;
pub use self::text::*;
