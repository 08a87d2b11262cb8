use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::Error;

/// ImageNet's 1.3 million rows take about a tenth of this.
const MAX_TEXT_BYTES: u64 = 1 << 30;

/// Reads a list of at most 1 GiB as UTF-8, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let (file, mut text) = (File::open(path).map_err(Error::io(path))?, String::new());
    if file.metadata().map_err(Error::io(path))?.len() > MAX_TEXT_BYTES {
        return Err(Error::layout(
            path,
            "it is past the limit of 1 GiB for a list; check the path",
        ));
    }
    match file.take(MAX_TEXT_BYTES).read_to_string(&mut text) {
        Err(cause) if cause.kind() != ErrorKind::InvalidData => Err(Error::io(path)(cause)),
        // UTF-16 without a mark is valid UTF-8, with a NUL for every other byte.
        Ok(_) if !text.contains('\0') => Ok(text.trim_start_matches('\u{feff}').into()),
        _ => Err(Error::layout(path, "it is not UTF-8 text; save it as UTF-8")),
    }
}
