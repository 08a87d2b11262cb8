//! Text as it is read, and as it is safe to show.

use std::path::Path;

use crate::Error;

pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    Ok(image_sets::read_text(path)?)
}

/// The lines that hold something, trimmed. As in a concept list, one that starts with `# ` is a comment.
pub(crate) fn read_lines(path: &Path) -> Result<Vec<String>, Error> {
    let text = read_text(path)?;
    let lines = text.split(['\n', '\r']).map(str::trim);
    Ok(lines
        .filter(|line| !line.is_empty() && !concept_dict::is_comment(line))
        .map(String::from)
        .collect())
}

/// `text` with its control characters escaped, so that a terminal shows them and does not obey them.
pub fn printable(text: &str) -> String {
    let is_command =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if is_command(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// `text` as a cell that no spreadsheet takes for a formula.
pub(crate) fn cell(text: &str) -> String {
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
