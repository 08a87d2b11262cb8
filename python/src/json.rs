//! Reads and writes the JSON in which settings and explanations pass to and from Python.

use pyo3::exceptions::PyValueError;
use pyo3::{PyErr, PyResult};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Parses `text`. An unknown key or a value of the wrong type is a `ValueError`.
pub fn from_json<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    // Going through a `Value` keeps the line and column out of the message. They would mean
    // nothing to the user, who never saw the JSON.
    let value: serde_json::Value = serde_json::from_str(text).map_err(value_error)?;
    serde_json::from_value(value).map_err(value_error)
}

/// Writes `value` as JSON on one line.
pub fn to_json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(value_error)
}

fn value_error(cause: serde_json::Error) -> PyErr {
    PyValueError::new_err(cause.to_string())
}
