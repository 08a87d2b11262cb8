//! Reads text files, and makes text safe to show in a terminal, a spreadsheet or a shell command.

use std::path::Path;

use crate::Result;

/// A message names at most this many items of a list, and counts the rest.
const MAX_NAMED_ITEMS: usize = 5;

/// Reads a UTF-8 text file of at most 1 GiB, and drops its byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(image_sets::read_text(path)?)
}

/// Reads a file's lines and trims them. It leaves out blank lines, and comments, which start with
/// `# ` as they do in a concept list.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    let text = read_text(path)?;

    let lines = text.split(['\n', '\r']).map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !concept_dict::is_comment(line));
    Ok(lines.map(String::from).collect())
}

/// Returns a short hash of a value's JSON, by which a later run can tell whether it has changed.
pub fn digest(value: impl serde::Serialize) -> String {
    let json = serde_json::to_vec(&value).unwrap_or_default();
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&json))
}

/// Lists the first few items for a message, as in "a, b, c, d, e and 3 more".
pub fn some_of(items: &[String]) -> String {
    if items.len() <= MAX_NAMED_ITEMS {
        return items.join(", ");
    }

    let (named, rest) = items.split_at(MAX_NAMED_ITEMS);
    format!("{} and {} more", named.join(", "), rest.len())
}

/// Does what [`some_of`] does, with each item in quotation marks.
pub fn some_quoted(items: &[String]) -> String {
    some_of(&Vec::from_iter(items.iter().map(|item| format!("\"{item}\""))))
}

/// Returns `problem` followed by the first few `items`, or nothing if there are no items.
pub fn naming_some(problem: &str, items: impl IntoIterator<Item = String>) -> Option<String> {
    let items = Vec::from_iter(items);
    (!items.is_empty()).then(|| format!("{problem} {}", some_of(&items)))
}

/// Escapes the control characters in `text`, so that a terminal shows them and does not obey them.
pub fn printable(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || changes_text_direction(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Whether a character is one of Unicode's bidirectional controls, which reorder the text after it.
fn changes_text_direction(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Joins lines for a terminal, with any control characters in them escaped.
pub fn printable_lines(lines: &[String]) -> String {
    let lines = Vec::from_iter(lines.iter().map(|line| printable(line.trim_end())));
    lines.join("\n")
}

/// Makes `text` safe as a cell of a CSV file. If a spreadsheet would run it as a formula, it gets a
/// leading apostrophe.
pub fn cell(text: &str) -> String {
    let looks_like_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    let prefix = if looks_like_formula { "'" } else { "" };
    format!("{prefix}{}", printable(text))
}

/// Writes a path as one argument of a shell command that the user can copy, quoted if need be.
pub fn shell_word(path: &Path) -> String {
    let mut text = printable(&path.to_string_lossy());

    // A leading hyphen would make the path look like an option.
    if text.starts_with('-') {
        text.insert_str(0, "./");
    }

    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-+:@".contains(c));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
