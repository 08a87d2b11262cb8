//! Every file that the program writes: whole or not at all, and only over one that it wrote.

mod folder;
mod manifest;
mod overwrite;
mod staged;

pub use self::folder::Destination;
pub(crate) use self::folder::OutputFolder;
pub(crate) use self::manifest::Manifest;
pub use self::overwrite::{OutputKind, check_output};
pub(crate) use self::overwrite::{PREDICTION_COLUMNS, write_file};
pub(crate) use self::staged::{Staged, is_same_file};
