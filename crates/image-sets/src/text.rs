//! Reads the text files that list a dataset's pictures and classes.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::Error;

/// This leaves ample room, since a list of ImageNet's 1.3 million pictures takes about a tenth.
const MAX_TEXT_BYTES: u64 = 1 << 30;

/// Reads a UTF-8 text file of at most 1 GiB, and drops its byte-order mark.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let file = File::open(path).map_err(Error::io(path))?;
    if file.metadata().map_err(Error::io(path))?.len() > MAX_TEXT_BYTES {
        let problem = "it is past the limit of 1 GiB for a list; check the path";
        return Err(Error::layout(path, problem));
    }

    let mut text = String::new();
    let is_utf8 = match file.take(MAX_TEXT_BYTES).read_to_string(&mut text) {
        // UTF-16 without a byte-order mark can pass as UTF-8, with a NUL in every other byte.
        Ok(_) => !text.contains('\0'),
        Err(cause) if cause.kind() == ErrorKind::InvalidData => false,
        Err(cause) => return Err(Error::io(path)(cause)),
    };
    if !is_utf8 {
        return Err(Error::layout(path, "it is not UTF-8 text; save it as UTF-8"));
    }

    Ok(text.trim_start_matches('\u{feff}').into())
}

/// Iterates over the trimmed lines that are not blank, each with its number in the file.
pub(crate) fn filled_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}
