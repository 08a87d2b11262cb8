//! Reads a Parquet column of numbers or texts, of any nesting, as a list of texts for each row.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::RowGroupReader;

/// Rows are decoded this many at a time.
const BATCH_ROWS: usize = 4096;

/// Returns each row's values, or `None` for a column of a type that cannot be a label or a group.
pub(super) fn read_column(
    group: &dyn RowGroupReader,
    column: usize,
) -> Result<Option<Vec<Vec<String>>>> {
    let present_level = group.metadata().schema_descr().column(column).max_def_level();
    let row_count = usize::try_from(group.metadata().num_rows())?;
    let text = |bytes: &ByteArray| String::from_utf8_lossy(bytes.data()).trim().to_owned();

    let shape = (row_count, present_level);
    let rows = match group.get_column_reader(column)? {
        ColumnReader::BoolColumnReader(reader) => read_rows(reader, shape, bool::to_string),
        ColumnReader::Int32ColumnReader(reader) => read_rows(reader, shape, i32::to_string),
        ColumnReader::Int64ColumnReader(reader) => read_rows(reader, shape, i64::to_string),
        ColumnReader::FloatColumnReader(reader) => read_rows(reader, shape, f32::to_string),
        ColumnReader::DoubleColumnReader(reader) => read_rows(reader, shape, f64::to_string),
        ColumnReader::ByteArrayColumnReader(reader) => read_rows(reader, shape, text),
        _ => return Ok(None),
    };
    rows.map(Some)
}

/// A value is present if its definition level is `present_level`. A repetition level of 0 starts a
/// row. A column that cannot be empty, or cannot repeat, has no levels of that kind.
fn read_rows<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    (row_count, present_level): (usize, i16),
    describe: fn(&T::T) -> String,
) -> Result<Vec<Vec<String>>> {
    let mut rows: Vec<Vec<String>> = Vec::new();

    while rows.len() < row_count {
        let mut definitions = Vec::new();
        let mut repetitions = Vec::new();
        let mut values = Vec::new();
        let wanted = BATCH_ROWS.min(row_count - rows.len());
        let (_, _, level_count) = reader.read_records(
            wanted,
            Some(&mut definitions),
            Some(&mut repetitions),
            &mut values,
        )?;
        if level_count == 0 {
            return Err(ParquetError::General("a column has fewer rows than the file".into()));
        }

        let mut values = values.iter().map(describe);
        for index in 0..level_count {
            if repetitions.get(index).is_none_or(|&level| level == 0) {
                rows.push(Vec::new());
            }
            let is_present = definitions.get(index).is_none_or(|&level| level == present_level);
            if is_present && let Some(row) = rows.last_mut() {
                row.extend(values.next());
            }
        }
    }
    Ok(rows)
}
