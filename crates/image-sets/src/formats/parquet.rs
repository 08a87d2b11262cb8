//! Reads Parquet files as a table. Only the small columns are read, and never the pictures.
//!
//! Hugging Face's `datasets` stores a picture as the fields `bytes` and `path`, and a class as a
//! number whose name is in the file's metadata.

use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use parquet::file::reader::FileReader;
use parquet::schema::types::ColumnDescriptor;
use serde_json::Value;

use super::class_names::ClassNames;
use super::parquet_columns::read_column;
use super::shards::read_shards;
use crate::containers::parquet::{ParquetFile, guarded, is_binary, open, picture_column};
use crate::containers::path_inside;
use crate::rows::{Rows, UNLABELLED};
use crate::table::{Field, Fields, PLACE_TITLE};
use crate::{Error, Reader};

/// A file must have fewer rows than this.
const MAX_ROWS: i64 = 20_000_000;
/// These steps of a column's path only say that it is a list.
const LIST_STEPS: [&str; 4] = ["list", "element", "item", "array"];

/// A column that is read as cells.
struct Column {
    index: usize,
    title: String,
    is_list: bool,
    names: Option<ClassNames>,
}

/// Reads the files of one dataset. `source` is their folder, or the only one of them. Any paths of
/// pictures start from `root`.
pub(super) fn read(
    files: &[PathBuf],
    source: &Path,
    root: &Path,
    reader: &Reader,
) -> Result<Rows, Error> {
    let mut notes = Vec::new();
    let mut class_titles = Vec::new();
    let table = read_shards(files, source, &mut notes, |path| {
        let file = open(path).map_err(|cause| damaged(path, &cause))?;
        let columns = columns_of(&file, path);
        class_titles
            .extend(columns.iter().filter(|it| it.names.is_some()).map(|it| it.title.clone()));
        read_file(&file, &columns, path)
    })?;

    let likely_label = class_titles.into_iter().unique().exactly_one().ok();
    let mut rows = reader.read_fields(table, likely_label, source, root)?;
    rows.notes.extend(notes);
    Ok(rows)
}

fn damaged(path: &Path, cause: &io::Error) -> Error {
    let problem = format!(
        "it cannot be read as Parquet ({cause}); fetch it again, with git lfs pull if it is from a \
         repository, or save it with Snappy or Zstandard"
    );
    Error::layout(path, problem)
}

fn columns_of(file: &ParquetFile, path: &Path) -> Vec<Column> {
    let metadata = file.metadata().file_metadata();
    let entry =
        metadata.key_value_metadata().into_iter().flatten().find(|it| it.key == "huggingface");
    let description = entry.and_then(|entry| serde_json::from_str(entry.value.as_ref()?).ok());
    let description: Value = description.unwrap_or_default();

    // The other fields of a file that is stored as bytes, such as its old path, say nothing of it.
    let all = metadata.schema_descr().columns();
    let files = all.iter().filter(|it| is_binary(it)).map(|it| steps_of(it)).collect_vec();
    let is_of_a_file = |steps: &[&str]| {
        files.iter().any(|file| {
            file == steps || (file.len() > 1 && file[..file.len() - 1] == steps[..steps.len() - 1])
        })
    };

    let mut columns = Vec::new();
    for (index, column) in all.iter().enumerate() {
        let steps = steps_of(column);
        if !is_of_a_file(&steps) {
            let names = class_names(&description["info"]["features"], &steps);
            columns.push(Column {
                index,
                title: steps.join("."),
                is_list: column.max_rep_level() > 0,
                names: names.map(|names| ClassNames::new(path, names)),
            });
        }
    }
    columns
}

/// Returns the names that lead to a column. There is at least one.
fn steps_of(column: &ColumnDescriptor) -> Vec<&str> {
    let steps = column.path().parts().iter().map(String::as_str).enumerate();
    steps
        .filter(|&(depth, step)| depth == 0 || !LIST_STEPS.contains(&step))
        .map(|(_, step)| step)
        .collect()
}

/// Follows a column's `steps` through the description of the features, to a `ClassLabel`.
fn class_names(feature: &Value, steps: &[&str]) -> Option<Vec<(i64, String)>> {
    // A list of things is described as an array of one, or under the key "feature".
    if let Some(inner) =
        feature.get(0).or(feature.get("feature").filter(|_| feature["_type"].is_string()))
    {
        return class_names(inner, steps);
    }
    if let Some((step, rest)) = steps.split_first() {
        return class_names(feature.get(step)?, rest);
    }

    let names = feature["names"].as_array()?.iter().map(|name| name.as_str().map(String::from));
    (0..).zip(names).map(|(number, name)| Some((number, name?))).collect()
}

fn read_file(file: &ParquetFile, columns: &[Column], path: &Path) -> Result<Vec<Fields>, Error> {
    let groups = file.metadata().row_groups();
    let row_count = groups.iter().fold(0, |sum: i64, it| sum.saturating_add(it.num_rows().max(0)));
    if row_count >= MAX_ROWS {
        let problem = format!("it claims {row_count} rows, past the limit of {MAX_ROWS}; split it");
        return Err(Error::layout(path, problem));
    }

    let mut table = Vec::new();
    for group in 0..groups.len() {
        let first_row = table.len();
        for column in columns {
            let cells = guarded(|| read_column(&*file.get_row_group(group)?, column.index));
            let cells = cells.map_err(|cause| damaged(path, &cause))?.unwrap_or_default();
            table.resize_with(table.len().max(first_row + cells.len()), Fields::new);

            for (fields, values) in table[first_row..].iter_mut().zip(cells) {
                fields.insert(column.title.clone(), column.field(values)?);
            }
        }
    }

    if picture_column(file).is_some() {
        if columns.is_empty() {
            return Err(Error::layout(path, "it holds only pictures; add a column of labels"));
        }
        for (row, fields) in table.iter_mut().enumerate() {
            fields.insert(PLACE_TITLE.into(), Field::Text(path_inside(path, row)));
        }
    }
    Ok(table)
}

impl Column {
    fn field(&self, mut values: Vec<String>) -> Result<Field, Error> {
        let Some(names) = &self.names else {
            return Ok(if self.is_list {
                Field::List(values)
            } else {
                Field::Text(values.concat())
            });
        };

        // A hidden test split has -1 or nothing as its class.
        if values.iter().any(|value| value == "-1") || (values.is_empty() && !self.is_list) {
            values = vec![UNLABELLED.into()];
        }
        Ok(Field::List(values.iter().map(|value| names.name(value)).try_collect()?))
    }
}
