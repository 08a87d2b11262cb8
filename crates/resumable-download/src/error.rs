//! The ways in which a download can fail.

use std::time::Duration;

/// Why a file did not arrive. No message holds a token, a password or a signed query.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server refused the request, and asking again would not help.
    #[error("the server answered {status}{}", in_parentheses(reason))]
    Refused {
        /// The HTTP status.
        status: u16,
        /// The server's own explanation, if it gave one.
        reason: Option<String>,
    },
    /// The server kept answering that it is overloaded or failing.
    #[error("the server is busy or failing ({status})")]
    Busy {
        /// The HTTP status.
        status: u16,
        /// How long the server asked its client to wait, if it said.
        retry_after: Option<Duration>,
    },
    /// The server gave no answer, or only part of one.
    #[error("the server is unreachable ({0})")]
    Unreachable(String),
    /// The address of the file, of a redirect or of a proxy cannot be used.
    #[error("{0}")]
    Address(&'static str),
    /// The downloaded file had the wrong size or hash, and was deleted.
    #[error("{0}; it was discarded")]
    Mismatch(String),
    /// The file cannot be stored.
    #[error(transparent)]
    Disk(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn unreachable(cause: impl ToString) -> Self {
        Self::Unreachable(cause.to_string())
    }
}

fn in_parentheses(reason: &Option<String>) -> String {
    reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default()
}
