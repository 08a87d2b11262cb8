//! Reads a run's config, so that Python can train with the fixes that are saved in it.

use std::path::PathBuf;

use explain::Config;
use pyo3::prelude::*;

use crate::errors::to_exception;
use crate::json::to_json;

/// The config at `path` as JSON, with absolute paths, as `explain --config` would read it.
#[pyfunction]
pub fn read_config(path: PathBuf) -> PyResult<String> {
    let config = Config::load(&path, &[]).map_err(to_exception)?;
    to_json(&config)
}
