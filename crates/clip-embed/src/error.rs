//! The ways in which fetching, loading or running a model can fail.

use std::path::{Path, PathBuf};

/// Why a model could not be fetched, loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file of the checkpoint is absent.
    #[error(
        "{} has no {file}; use a CLIP or SigLIP model as transformers saves it",
        folder.display()
    )]
    MissingFile {
        /// The checkpoint's folder.
        folder: PathBuf,
        /// What is missing.
        file: &'static str,
    },
    /// A shard that the checkpoint's index lists is absent.
    #[error(
        "{} is missing, though the model's index lists it; download or save the model again",
        .0.display()
    )]
    MissingShard(PathBuf),
    /// The folder holds a SigLIP without `tokenizer.json`, the only tokenizer format that is read.
    #[error(
        "{} has no tokenizer.json, which transformers leaves out when it saves a SigLIP; \
         copy that file from the model that it was made from, such as \
         https://huggingface.co/google/siglip-base-patch16-224/resolve/main/tokenizer.json",
        .0.display()
    )]
    NoFastTokenizer(PathBuf),
    /// The operating system could not read a file of the checkpoint. The file may be intact.
    #[error(
        "cannot read {}: {cause}; check its permissions, and that enough memory is free",
        path.display()
    )]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: String,
    },
    /// A file of the checkpoint is damaged or does not fit the others.
    #[error("{}: {cause}; download or save the model again", path.display())]
    BadFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The checkpoint asks for something that is not implemented.
    #[error(
        "{}: {what} is not supported; use a CLIP or SigLIP model with a vision transformer",
        path.display()
    )]
    Unsupported {
        /// The file that asks for it.
        path: PathBuf,
        /// What it asks for.
        what: String,
    },
    /// A model could not be downloaded from the Hugging Face hub.
    #[error("cannot download {model}: {cause}; {fix}, or name a folder that holds the model")]
    Hub {
        /// The model's id on the hub.
        model: String,
        /// What happened.
        cause: String,
        /// What to try.
        fix: &'static str,
    },
    /// The candle backend was asked for a precision other than f32.
    #[error("the candle backend runs in f32 only; set precision to \"f32\" or backend to \"auto\"")]
    CandlePrecision,
    /// Embeddings of an image's regions were asked of a model that cannot compute them.
    #[error(
        "this encoder gives no regions; use a SigLIP or SigLIP 2 that does not crop its pictures"
    )]
    NoRegions,
    /// An image has no pixels.
    #[error("an image has no pixels")]
    EmptyImage,
    /// The model failed while running.
    #[error("the encoder failed: {0}")]
    Inference(String),
}

impl Error {
    pub(crate) fn bad_file(path: &Path, cause: impl ToString) -> Self {
        Self::BadFile { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn unreadable(path: &Path, cause: impl ToString) -> Self {
        Self::Unreadable { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Sorts a failure to load weights into a fault of the system or a fault of the file.
    pub(crate) fn from_weights(path: &Path, cause: &candle_core::Error) -> Self {
        match innermost(cause) {
            candle_core::Error::Io(cause) if cause.raw_os_error().is_some() => {
                Self::unreadable(path, cause)
            }
            _ => Self::bad_file(path, describe(cause)),
        }
    }

    pub(crate) fn unsupported(path: &Path, what: impl Into<String>) -> Self {
        Self::Unsupported { path: path.to_owned(), what: what.into() }
    }
}

/// Describes a candle error without the backtrace that it prints under `RUST_BACKTRACE`.
pub(crate) fn describe(error: &candle_core::Error) -> String {
    match innermost(error) {
        candle_core::Error::CannotFindTensor { path } => format!("the tensor {path} is missing"),
        other => other.to_string(),
    }
}

/// Strips the wrappers in which candle adds a path or a backtrace to an error.
fn innermost(error: &candle_core::Error) -> &candle_core::Error {
    use candle_core::Error::{WithBacktrace, WithPath};
    match error {
        WithBacktrace { inner, .. } | WithPath { inner, .. } => innermost(inner),
        other => other,
    }
}
