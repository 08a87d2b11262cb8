//! Finds the user's access token for the hub.

use std::path::PathBuf;

/// Some Windows editors put this character at the start of a text file.
const BYTE_ORDER_MARK: char = '\u{feff}';

/// Where the access token comes from.
#[derive(Clone)]
pub(super) enum TokenSource {
    Given(String),
    File(PathBuf),
    Disabled,
}

impl TokenSource {
    /// Reads the token. One that cannot be sent in an HTTP header is dropped with a warning.
    pub(super) fn read(&self, warn: &dyn Fn(&str)) -> Option<String> {
        let text = match self {
            Self::Given(token) => token.clone(),
            Self::File(path) => std::fs::read_to_string(path).ok()?,
            Self::Disabled => return None,
        };

        let token = text.trim_start_matches(BYTE_ORDER_MARK).trim();
        if !token.chars().all(|character| character.is_ascii_graphic()) {
            warn(
                "your access token holds a space or an odd character, so none is sent; \
                 copy it again",
            );
            return None;
        }

        (!token.is_empty()).then(|| token.into())
    }
}
