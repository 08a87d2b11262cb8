//! The environment variables that the command and the Python package honour.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::{Context, Hub};

impl Context {
    /// A silent context with the caches and the hub that `EXPLAIN_CACHE` and Hugging Face's variables
    /// name. `variable` looks one up, as [`std::env::var_os`] does.
    pub fn from_variables(variable: impl Fn(&'static str) -> Option<OsString>) -> Self {
        let path = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let text = |name| path(name).map(|value| value.display().to_string());
        let caches = path("XDG_CACHE_HOME")
            .unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".cache"));
        let home = path("HF_HOME").unwrap_or_else(|| caches.join("huggingface"));
        let offline = text("HF_HUB_OFFLINE").is_some_and(|value| {
            ["1", "on", "true", "yes"].contains(&value.to_lowercase().as_str())
        });
        let mut hub =
            Hub::new(path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub"))).offline(offline);
        if let Some(endpoint) = text("HF_ENDPOINT") {
            hub = hub.endpoint(&endpoint);
        }
        if let Some(token) = text("HF_TOKEN") {
            hub = hub.token(token);
        }
        let own = || dirs::cache_dir().unwrap_or_default().join("explain");
        Self::new(path("EXPLAIN_CACHE").unwrap_or_else(own), hub)
    }
}
