//! Plain formats: text and NumPy arrays.

mod npy;
mod text;

pub use self::npy::*;
pub use self::text::*;
