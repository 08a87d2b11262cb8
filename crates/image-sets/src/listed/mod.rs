//! Reads the official datasets whose pictures are files, and whose labels come from lists.

mod cub;
mod imagenet;
mod places365;

use std::path::PathBuf;

pub(crate) use self::cub::cub;
pub(crate) use self::imagenet::imagenet;
pub(crate) use self::places365::places365;
use crate::{Error, read_text};

/// A text file in which each line holds a key, a separator and a value.
struct List {
    path: PathBuf,
    text: String,
    separator: char,
}

impl List {
    fn read(path: PathBuf, separator: char) -> Result<Self, Error> {
        Ok(Self { text: read_text(&path)?, path, separator })
    }

    /// Iterates over each line's key and value. A line without the separator has an empty value.
    fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.text.lines().map(str::trim).filter(|line| !line.is_empty());
        lines.map(|line| {
            let (key, value) = line.split_once(self.separator).unwrap_or((line, ""));
            (key, value.trim())
        })
    }

    /// Makes the error for a key that is missing, or whose value does not fit the other lists.
    fn bad_line_error(&self, key: &str) -> Error {
        let problem = format!(
            "its line for {key} is missing or names no known class; fetch the dataset again"
        );
        Error::layout(&self.path, problem)
    }
}
