//! Turns the library's errors into Python's built-in exceptions.

use explain::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyFileExistsError, PyFileNotFoundError, PyOSError, PyValueError};

/// A problem with a file or with the encoder is an `OSError`. Any other is a `ValueError`.
pub fn to_exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();

    match error {
        Error::File { path, .. } | Error::Images(image_sets::Error::Io { path, .. })
            if !path.exists() =>
        {
            PyFileNotFoundError::new_err(message)
        }
        Error::WouldReplace { .. } => PyFileExistsError::new_err(message),
        Error::File { .. } | Error::Images(_) | Error::Encoder(_) => PyOSError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}
