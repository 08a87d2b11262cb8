//! Every file that the program writes: whole or not at all, and only over one that it wrote.

mod folder;
mod lone_file;
mod manifest;
mod staged;

pub use self::folder::Destination;
pub(crate) use self::folder::OutputFolder;
pub use self::lone_file::{OutputKind, check_output};
pub(crate) use self::lone_file::{PREDICTION_COLUMNS, write_file};
pub(crate) use self::manifest::Manifest;
pub(crate) use self::staged::{Staged, is_same_file};
