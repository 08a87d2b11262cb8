//! Reads and writes plain file formats: text, and NumPy's and SciPy's arrays.

mod npy;
mod npy_writing;
mod text;

pub use self::npy::{Array, Float};
pub use self::npy_writing::{write_array, write_byte_rows, write_csr, write_rows};
pub use self::text::{
    cell, digest, naming_some, printable, printable_lines, read_lines, read_text, shell_word,
    some_of, some_quoted,
};
