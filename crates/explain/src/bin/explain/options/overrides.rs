//! Turns command-line options into overrides of a config's keys.

use std::path::Path;

/// A list of `KEY=VALUE` texts, as `--set` takes them. An option that was not given adds nothing.
#[derive(Default)]
pub struct Overrides(Vec<String>);

impl Overrides {
    /// Sets a key to a text or a number.
    pub fn set(&mut self, key: &str, value: Option<impl Into<toml::Value>>) {
        if let Some(value) = value {
            self.0.push(format!("{key}={}", value.into()));
        }
    }

    /// Sets a key to `true` if its flag was given.
    pub fn set_flag(&mut self, key: &str, is_given: bool) {
        self.set(key, is_given.then_some(true));
    }

    /// Sets a key to a path.
    pub fn set_path(&mut self, key: &str, path: Option<&Path>) {
        self.set(key, path.map(|path| path.display().to_string()));
    }

    /// Sets a key to a list of texts, unless the list is empty.
    pub fn set_list(&mut self, key: &str, values: &[String]) {
        if !values.is_empty() {
            self.set(key, Some(values.to_vec()));
        }
    }

    /// Returns the overrides in the order in which they were set.
    pub fn into_vec(self) -> Vec<String> {
        self.0
    }
}
