//! The environment variables that the program reads.

use std::path::PathBuf;

use explain::{Context, Hub};

fn text(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The hub as Hugging Face's own clients set it up.
fn hub() -> Hub {
    let caches = || {
        path("XDG_CACHE_HOME")
            .unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".cache"))
    };
    let home = || path("HF_HOME").unwrap_or_else(|| caches().join("huggingface"));
    let offline = text("HF_HUB_OFFLINE")
        .is_some_and(|value| ["1", "on", "true", "yes"].contains(&value.to_lowercase().as_str()));
    let mut hub =
        Hub::new(path("HF_HUB_CACHE").unwrap_or_else(|| home().join("hub"))).offline(offline);
    if let Some(endpoint) = text("HF_ENDPOINT") {
        hub = hub.endpoint(&endpoint);
    }
    if let Some(token) = text("HF_TOKEN") {
        hub = hub.token(token);
    }
    hub
}

pub fn context() -> Context {
    let cache = path("EXPLAIN_CACHE")
        .unwrap_or_else(|| dirs::cache_dir().unwrap_or_default().join("explain"));
    Context::new(cache, hub())
}
