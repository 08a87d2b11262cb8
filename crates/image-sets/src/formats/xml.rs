//! Parses XML. No entity that a file declares is ever expanded, so a small file stays small.

use std::path::Path;

use quick_xml::events::Event;
use serde::de::DeserializeOwned;

use crate::{Error, read_text};

/// Returns the name of the outermost element of a text that starts as XML, in lower case.
pub(super) fn root_name(start: &str) -> Option<String> {
    let mut reader = quick_xml::Reader::from_str(start);
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) | Event::Empty(element) => {
                return Some(element.local_name().as_ref().to_lowercase());
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// Reads a file of the format that messages call `format`.
pub(super) fn read<T: DeserializeOwned>(path: &Path, format: &str) -> Result<T, Error> {
    quick_xml::de::from_str(read_text(path)?.trim_start()).map_err(|cause| {
        Error::layout(path, format!("it is not valid XML of {format} ({cause}); export it again"))
    })
}
