//! What an output may replace: never an input, and only a file that its folder's manifest lists
//! unchanged, or a lone file with our mark near its start.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::manifest::hash_of;
use super::staged::holds_data;
use super::{Manifest, Staged};
use crate::{Error, Result};

/// The first columns of a table of predictions.
pub const PREDICTION_COLUMNS: &str = "image,prediction,probability,unfamiliar,logit,bias";

/// What a command writes at a path that its user names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputKind {
    /// A `.npy` or `.npz` file. Its header ends the shape with a comma and a space, which NumPy never does.
    Array,
    /// A model, whose header has the key `explain`.
    Model,
    /// A table of predictions, whose header has no column that a user added.
    Predictions,
    /// A table of codes, whose titles have this hash.
    Codes(u64),
}

impl OutputKind {
    fn marks(self, path: &Path) -> io::Result<bool> {
        let mut file = BufReader::with_capacity(1 << 20, File::open(path)?);
        let start = String::from_utf8_lossy(file.fill_buf()?);
        let opens_with = |mark| start.find(mark).is_some_and(|at| at < 512);
        let is_our_title = |title: &str| {
            ["concept_", "contribution_", "review", "probability_"]
                .iter()
                .any(|start| title.starts_with(start))
        };
        Ok(match self {
            Self::Array => opens_with(", ), }"),
            Self::Model => opens_with(r#"{"__metadata__":{"explain":"#),
            Self::Codes(hash) => {
                xxhash_rust::xxh3::xxh3_64(csv::Reader::from_path(path)?.byte_headers()?.as_slice())
                    == hash
            }
            Self::Predictions => {
                let mut table = csv::Reader::from_reader(start.as_bytes());
                start.starts_with(PREDICTION_COLUMNS)
                    && table
                        .headers()?
                        .iter()
                        .skip(PREDICTION_COLUMNS.split(',').count())
                        .all(is_our_title)
            }
        })
    }

    fn check_ours(self, path: &Path) -> Result<()> {
        if !holds_data(path)? || self.marks(path).map_err(Error::reading(path))? {
            return Ok(());
        }
        Err(Error::would_replace(path.into(), "which this command did not write"))
    }
}

impl Manifest {
    pub(super) fn check_ours(&self, folder: &Path, name: &str) -> Result<()> {
        let (path, Self { files, replaced, .. }) = (folder.join(name), self);
        let is_listed = |hash| [files.get(name), replaced.get(name)].contains(&Some(&hash));
        if !holds_data(&path)? || hash_of(&path).is_some_and(is_listed) {
            return Ok(());
        }
        let reason = if files.contains_key(name) {
            "which was edited since this program wrote it"
        } else {
            "which this program did not write"
        };
        Err(Error::would_replace(path, reason))
    }
}

/// A command never replaces a file that it reads.
pub(super) fn check_not_input(
    outputs: impl IntoIterator<Item = PathBuf>,
    inputs: &[PathBuf],
) -> Result<()> {
    let inputs: HashSet<_> = inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let is_input = |path: &PathBuf| {
        path.is_file() && path.canonicalize().is_ok_and(|path| inputs.contains(&path))
    };
    let refuse = |path| Err(Error::would_replace(path, "which this command reads"));
    outputs.into_iter().find(is_input).map_or(Ok(()), refuse)
}

/// Fails now if `path` could not be written later: if it is one of `inputs`, or another's file.
pub fn check_output(path: &Path, kind: OutputKind, inputs: &[PathBuf]) -> Result<()> {
    check_not_input([path.to_owned()], inputs)?;
    kind.check_ours(path)?;
    Staged::write(path, |_| Ok(())).map(drop)
}

/// Writes a file whole or not at all.
pub fn write_file(
    path: &Path,
    kind: OutputKind,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    kind.check_ours(path)?;
    Staged::write(path, fill)?.commit()
}
