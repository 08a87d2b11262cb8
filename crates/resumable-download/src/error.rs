use std::time::Duration;

use url::Url;

/// Why a file did not arrive. No message holds a token, a password or a signed query.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server refused with this status, and asking again would not help. It may say why.
    #[error("the server answered {}{}", .0, .1.as_ref().map_or(String::new(), |reason| format!(" ({reason})")))]
    Refused(u16, Option<String>),
    /// The server kept answering with this status, and perhaps with a time to wait.
    #[error("the server is busy or failing ({0})")]
    Busy(u16, Option<Duration>),
    /// There was no answer, or no whole one.
    #[error("the server is unreachable ({0})")]
    Unreachable(String),
    /// An address or a proxy cannot be used.
    #[error("{0}")]
    Address(&'static str),
    /// What arrived is not the file, and was discarded.
    #[error("{0}; it was discarded")]
    Mismatch(String),
    /// The file cannot be stored.
    #[error(transparent)]
    Disk(#[from] std::io::Error),
}

impl Error {
    /// ureq's own message holds the whole address.
    pub(crate) fn unreachable(cause: &ureq::Transport) -> Self {
        let source = std::error::Error::source(cause).map(|source| format!(": {source}"));
        Self::Unreachable(format!("{}{}", cause.kind(), source.unwrap_or_default()))
    }
}

/// An address without its user, password and query, for a message.
pub fn without_secrets(address: &str) -> String {
    match Url::parse(address) {
        Ok(url) => format!("{}{}", url.origin().ascii_serialization(), url.path()),
        Err(_) => address
            .rsplit('@')
            .next()
            .and_then(|rest| rest.split('?').next())
            .unwrap_or_default()
            .into(),
    }
}
