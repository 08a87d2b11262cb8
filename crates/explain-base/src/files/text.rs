//! Text as it is read, and as it is safe to show.

use std::path::Path;

use crate::Result;

pub fn read_text(path: &Path) -> Result<String> {
    Ok(image_sets::read_text(path)?)
}

/// The first few, and how many more there are.
pub fn some_of(items: &[String]) -> String {
    match items.split_at_checked(5) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// A short hash of a value's JSON.
pub fn digest(value: impl serde::Serialize) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(&value).unwrap_or_default()))
}

/// The lines that hold something, trimmed. As in a concept list, one that starts with `# ` is a comment.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    let text = read_text(path)?;
    let lines = text.split(['\n', '\r']).map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !concept_dict::is_comment(line));
    Ok(lines.map(String::from).collect())
}

/// `text` with its control characters escaped, so that a terminal shows them and does not obey them.
pub fn printable(text: &str) -> String {
    let is_command =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let shown = |c: char| if is_command(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

/// `text` as a cell that no spreadsheet takes for a formula.
pub fn cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", printable(text))
}

/// A path as one word of a shell's command.
pub fn shell_word(path: &Path) -> String {
    let text = printable(&path.to_string_lossy());
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-+:@".contains(c));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Returns `problem` followed by the first few `items`, or nothing if there are no items.
pub fn naming_some(problem: &str, items: impl IntoIterator<Item = String>) -> Option<String> {
    let items = Vec::from_iter(items);
    (!items.is_empty()).then(|| format!("{problem} {}", some_of(&items)))
}

/// Joins lines for a terminal, with any control characters in them escaped.
pub fn printable_lines(lines: &[String]) -> String {
    let lines = Vec::from_iter(lines.iter().map(|line| printable(line.trim_end())));
    lines.join("\n")
}
