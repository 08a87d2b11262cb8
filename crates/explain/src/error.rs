use std::path::{Path, PathBuf};

/// Why a command failed. Each message names the place, the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The config or the call is wrong.
    #[error("{0}")]
    Config(String),
    /// A file cannot be read or written, or holds something unusable.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong, and how to fix it.
        problem: String,
    },
    /// The data, taken together, cannot be used.
    #[error("{0}")]
    Data(String),
    /// The work was ended through [`Context::stop_on`](crate::Context::stop_on).
    #[error("stopped")]
    Stopped,
    /// The encoder cannot be fetched, loaded or run.
    #[error(transparent)]
    Encoder(#[from] clip_embed::Error),
    /// A dataset or a picture cannot be read.
    #[error(transparent)]
    Images(#[from] image_sets::Error),
    /// The concepts cannot be used.
    #[error(transparent)]
    Concepts(#[from] concept_dict::Error),
    /// The sparse coder refused its input.
    #[error(transparent)]
    Coding(#[from] ip_omp::Error),
}

impl Error {
    pub(crate) fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.to_owned(), problem: problem.to_string() }
    }

    pub(crate) fn reading(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::file(path, format!("cannot read it: {cause}; check the path"))
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| {
            Self::file(
                path,
                format!("cannot write it: {cause}; check the folder and its free space"),
            )
        }
    }
}
