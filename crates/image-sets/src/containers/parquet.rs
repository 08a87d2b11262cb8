//! Opens a Parquet file, and finds its column of pictures.

use std::fs::File;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::basic::{ConvertedType, Type};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

/// If several columns hold bytes, the first of these names is the one with the pictures.
const PICTURE_NAMES: [&str; 5] = ["image", "img", "picture", "jpg", "png"];

pub(crate) type ParquetFile = SerializedFileReader<File>;

/// Runs a step of the Parquet library, which asserts some things that a damaged file can break.
pub(crate) fn guarded<T>(step: impl FnOnce() -> Result<T, ParquetError>) -> io::Result<T> {
    match catch_unwind(AssertUnwindSafe(step)) {
        Ok(result) => result.map_err(io::Error::other),
        Err(_) => Err(io::Error::other("its data contradicts itself")),
    }
}

/// Reads the file's footer, which describes its columns and groups of rows.
pub(crate) fn open(path: &Path) -> io::Result<ParquetFile> {
    guarded(|| ParquetFile::new(File::open(path)?))
}

/// Returns whether a column holds bytes that are not text.
pub(crate) fn is_binary(column: &ColumnDescriptor) -> bool {
    column.physical_type() == Type::BYTE_ARRAY && column.converted_type() == ConvertedType::NONE
}

/// Returns the index of the column that holds one picture's file in each row.
pub(crate) fn picture_column(file: &ParquetFile) -> Option<usize> {
    let columns = file.metadata().file_metadata().schema_descr().columns().iter().enumerate();
    let candidates = columns.filter(|(_, column)| is_binary(column) && column.max_rep_level() == 0);

    let rank = |column: &ColumnDescriptor| {
        let name = &column.path().parts()[0];
        let position = PICTURE_NAMES.iter().position(|known| name.eq_ignore_ascii_case(known));
        position.unwrap_or(PICTURE_NAMES.len())
    };
    candidates.min_by_key(|(_, column)| rank(column)).map(|(index, _)| index)
}
