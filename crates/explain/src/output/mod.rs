//! Every file that the program writes: whole or not at all, and only over its own kind.

mod check;
mod kind;
mod new_folder;
mod set;
mod staged;

pub(crate) use self::check::{Inputs as ProtectedInputs, is_same_file};
pub use self::check::{check_output, check_writable};
pub use self::kind::OutputKind;
pub(crate) use self::kind::{FIGURE_SOFTWARE, Kind, PREDICTION_COLUMNS};
pub(crate) use self::new_folder::new_folder;
pub(crate) use self::set::{FileSet, is_half_replaced, write_file};
