//! Writes single files, which have no manifest to say who wrote them.
//!
//! An output never replaces one of the command's inputs. It replaces another file only if that
//! file's first bytes show that this program wrote it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::Staged;
use super::staged::{check_writable, holds_data};
use crate::{Error, Result};

/// Every table of predictions starts with these columns.
pub const PREDICTION_COLUMNS: &str = "image,prediction,probability,unfamiliar,logit,bias";
/// The title of each further column that this program writes starts with one of these.
const PREDICTION_COLUMN_PREFIXES: [&str; 4] =
    ["concept_", "contribution_", "review", "probability_"];

/// This much of an existing file is read, which is enough for the header of a wide table.
const INSPECTED_BYTES: usize = 1 << 20;
/// The signature of an array, a model or a key starts within this many bytes of the file's start.
const MAX_SIGNATURE_OFFSET: usize = 512;

/// The kind of file that a command writes, which decides how an earlier output is recognised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputKind {
    /// A `.npy` or `.npz` file. This program ends the shape in its header with a comma and a space,
    /// which NumPy never does.
    Array,
    /// A model, whose header has the key `explain`.
    Model,
    /// The page of an identification key, which names this program as its generator.
    Key,
    /// A table of predictions, whose header has no column that a user added.
    Predictions,
    /// A table of codes, whose column titles have this hash.
    Codes(u64),
}

impl OutputKind {
    /// Whether the file at `path` looks like one of this kind that this program wrote.
    fn recognises(self, path: &Path) -> io::Result<bool> {
        let mut file = BufReader::with_capacity(INSPECTED_BYTES, File::open(path)?);
        let start = file.fill_buf()?;
        let has_signature = |text: &str| {
            let mut places = start.windows(text.len()).take(MAX_SIGNATURE_OFFSET);
            places.any(|place| place == text.as_bytes())
        };

        match self {
            Self::Array => Ok(has_signature(", ), }")),
            Self::Model => Ok(has_signature(r#"{"__metadata__":{"explain":"#)),
            Self::Key => Ok(has_signature(r#"<meta name="generator" content="explain key">"#)),
            Self::Predictions => has_only_prediction_columns(&String::from_utf8_lossy(start)),
            Self::Codes(hash) => Ok(hash_of_titles(path)? == hash),
        }
    }

    /// Fails if `path` holds anything other than an earlier output of this kind.
    fn check_replaceable(self, path: &Path) -> Result<()> {
        if !holds_data(path)? || self.recognises(path).map_err(Error::reading(path))? {
            return Ok(());
        }
        Err(Error::would_replace(path.into(), "which this command did not write"))
    }
}

/// Whether CSV text has the columns of a table of predictions, and none that a user added.
fn has_only_prediction_columns(text: &str) -> io::Result<bool> {
    if !text.starts_with(PREDICTION_COLUMNS) {
        return Ok(false);
    }

    let mut table = csv::Reader::from_reader(text.as_bytes());
    let fixed_columns = PREDICTION_COLUMNS.split(',').count();
    let mut further_titles = table.headers()?.iter().skip(fixed_columns);

    let is_known = |title: &str| PREDICTION_COLUMN_PREFIXES.iter().any(|p| title.starts_with(p));
    Ok(further_titles.all(is_known))
}

/// Hashes the column titles of a CSV file.
fn hash_of_titles(path: &Path) -> io::Result<u64> {
    let mut table = csv::Reader::from_path(path)?;
    Ok(xxhash_rust::xxh3::xxh3_64(table.byte_headers()?.as_slice()))
}

/// Fails if any output is also an input, even under another name such as a symbolic link.
pub(super) fn check_not_input(
    outputs: impl IntoIterator<Item = PathBuf>,
    inputs: &[PathBuf],
) -> Result<()> {
    let inputs: HashSet<_> = inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();

    for output in outputs {
        if output.is_file() && output.canonicalize().is_ok_and(|real| inputs.contains(&real)) {
            return Err(Error::would_replace(output, "which this command reads"));
        }
    }
    Ok(())
}

/// Fails now if `path` could not be written later: if it is one of `inputs`, holds a file that this
/// program did not write, or lies in a folder that cannot be written to.
pub fn check_output(path: &Path, kind: OutputKind, inputs: &[PathBuf]) -> Result<()> {
    check_not_input([path.to_owned()], inputs)?;
    kind.check_replaceable(path)?;
    check_writable(path)
}

/// Writes a file with `fill`, whole or not at all. It may replace only an output of the same kind.
pub fn write_file(
    path: &Path,
    kind: OutputKind,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    kind.check_replaceable(path)?;
    Staged::write(path, fill)?.commit()
}
