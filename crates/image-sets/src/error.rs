//! The errors of this crate. Each message gives the cause, and then what to do about it.

use std::path::{Path, PathBuf};

/// Why a dataset or a picture could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder cannot be opened.
    #[error("cannot read {}: {cause}; check the path", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The operating system's error.
        cause: std::io::Error,
    },
    /// A dataset's file does not follow the dataset's layout.
    #[error("{}: {problem}", path.display())]
    Layout {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong, and how to fix it.
        problem: String,
    },
    /// A dataset is ambiguous, and the user must say how to read it.
    #[error("{}: {problem}, with {options}", path.display())]
    Unclear {
        /// The file or folder.
        path: PathBuf,
        /// What is unclear.
        problem: String,
        /// The command's options that would most likely settle it.
        options: String,
    },
    /// A download failed, or its checksum was wrong.
    #[error("cannot download {url}: {problem}")]
    Download {
        /// The address.
        url: String,
        /// What happened, and what to try.
        problem: String,
    },
    /// A large download was not allowed.
    #[error(
        "{dataset} is a download of {:.1} GB; \
         allow it with --yes, or set data.root to your own copy",
        *bytes as f64 / 1e9
    )]
    Declined {
        /// The dataset's name.
        dataset: &'static str,
        /// The size of the download, in bytes.
        bytes: u64,
    },
    /// A file is not a picture that can be decoded.
    #[error("{name} is unreadable: {problem}")]
    Unreadable {
        /// The picture's name.
        name: String,
        /// What is wrong, and how to fix it.
        problem: String,
    },
}

impl Error {
    /// Returns a function for `map_err` that adds `path` to an I/O error.
    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn unclear(
        path: &Path,
        problem: impl Into<String>,
        options: impl Into<String>,
    ) -> Self {
        Self::Unclear { path: path.to_owned(), problem: problem.into(), options: options.into() }
    }

    pub(crate) fn layout(path: &Path, problem: impl Into<String>) -> Self {
        Self::Layout { path: path.to_owned(), problem: problem.into() }
    }
}

/// Quotes a word of a suggested command, so that a shell takes it as it is.
pub(crate) fn quoted(word: impl std::fmt::Display) -> String {
    format!("'{}'", word.to_string().replace('\'', r"'\''"))
}
