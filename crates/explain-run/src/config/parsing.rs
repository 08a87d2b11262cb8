//! Parses TOML, with error messages that a user can act on.

use std::path::Path;

use explain_base::files::read_text;
use explain_base::{Error, Result};
use serde::de::DeserializeOwned;

use super::keys::{Config, without_password};

/// The types that serde names in its messages, each with the words that a user knows it by.
const PLAIN_TYPE_NAMES: [(&str, &str); 4] = [
    ("usize", "a whole number"),
    ("u64", "a whole number"),
    ("f64", "a number"),
    ("a sequence", "a list, such as [\"a\", \"b\"]"),
];

/// Reads a TOML file, with the error messages of [`parse_toml`].
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_toml(&read_config_text(path)?, path)
}

/// Reads a config's text. A failure counts as a wrong config, which has an exit code of its own.
pub(super) fn read_config_text(path: &Path) -> Result<String> {
    read_text(path).map_err(|error| Error::Config(error.to_string()))
}

/// Parses `text`, which was read from `path`.
///
/// An error quotes the line at fault, and suggests the right spelling of an unknown key.
pub fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| syntax_error(&error, text, path))
}

fn syntax_error(error: &toml::de::Error, text: &str, path: &Path) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let lines_before = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    let line = text.lines().nth(lines_before).unwrap_or_default().trim();

    let mut problem = in_plain_words(error.message());
    if line.contains('\\') {
        // In double quotes, the backslashes of a Windows path are read as escapes.
        problem.push_str("; write a path with / or in single quotes");
    }

    config_error(&format!("{}, line {} (`{line}`): {problem}", path.display(), lines_before + 1))
}

/// Makes an error from a message that quotes the user's text, removing any password from it.
pub(super) fn config_error(message: &str) -> Error {
    let words = message.split_inclusive(char::is_whitespace);
    Error::Config(words.map(without_password).collect())
}

/// Rewrites one of serde's messages for a user who knows no Rust.
pub(super) fn in_plain_words(message: &str) -> String {
    if let Some(suggestion) = suggest_spelling(message) {
        return suggestion;
    }

    let mut message = message.to_owned();
    for (rust, plain) in PLAIN_TYPE_NAMES {
        message = message.replace(&format!("expected {rust}"), &format!("expected {plain}"));
    }
    message
}

/// Adds a suggestion to a message of the form "unknown field `a`, expected one of `b`, `c`", or to
/// the same about a variant. Returns `None` for any other message.
fn suggest_spelling(message: &str) -> Option<String> {
    if !message.starts_with("unknown ") {
        return None;
    }

    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next()?;
    let allowed: Vec<&str> = quoted.collect();

    let is_key = message.starts_with("unknown field");
    let suggestion = match section_with_key(unknown) {
        // The key is spelled correctly, but stands in the wrong section.
        Some(section) if is_key => format!("{section}.{unknown}"),
        _ => most_similar(unknown, &allowed).to_owned(),
    };

    let kind = if is_key { "key" } else { "value" };
    Some(format!(
        "unknown {kind} `{unknown}`; did you mean `{suggestion}`? The {kind}s here are {}",
        allowed.join(", ")
    ))
}

/// Returns a section of the config that has a key of this name.
fn section_with_key(key: &str) -> Option<String> {
    // JSON, unlike TOML, also lists the keys that are unset.
    let defaults = serde_json::to_value(Config::default()).ok()?;
    let (section, _) = defaults.as_object()?.iter().find(|(_, keys)| keys.get(key).is_some())?;
    Some(section.clone())
}

/// Returns the candidate that is spelled most like `word`, or an empty text if there is none.
fn most_similar<'a>(word: &str, candidates: &[&'a str]) -> &'a str {
    let word = word.to_lowercase();
    let similarity = |candidate: &str| strsim::jaro_winkler(&word, candidate);

    let best = candidates.iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b)));
    best.copied().unwrap_or_default()
}
