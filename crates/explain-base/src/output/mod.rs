//! Safe output. Every file is written whole or not at all, and may replace only a file that this
//! program wrote itself.

mod destination;
mod editing;
mod folder;
mod manifest;
mod overwrite;
mod staged;

pub use self::destination::Destination;
pub use self::editing::{read_or_empty, replace_if_unchanged};
pub use self::folder::OutputFolder;
pub use self::manifest::Manifest;
pub use self::overwrite::{OutputKind, PREDICTION_COLUMNS, check_output, write_file};
pub use self::staged::{Staged, is_same_file};
