//! Gives Python the rule by which the command compares the names of groups.

use pyo3::prelude::*;

/// A key that is equal for two spellings of one group's name, and empty for a missing name.
#[pyfunction]
pub fn group_key(name: &str) -> String {
    explain::group_key(name)
}
