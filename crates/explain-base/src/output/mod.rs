//! Every file that the program writes: whole or not at all, and only over one that it wrote.

mod folder;
mod manifest;
mod overwrite;
mod staged;

pub use self::folder::Destination;
pub use self::folder::OutputFolder;
pub use self::manifest::Manifest;
pub use self::overwrite::{OutputKind, check_output};
pub use self::overwrite::{PREDICTION_COLUMNS, write_file};
pub use self::staged::{Staged, is_same_file};
