//! The concepts in a text that was typed, pasted from a chat, or saved from a spreadsheet.

use std::collections::HashSet;

use crate::Error;

const COLUMN_TITLES: [&str; 6] = ["concept", "concepts", "text", "word", "words", "description"];

/// Whether a line of any list is a comment.
pub fn is_comment(line: &str) -> bool {
    line.trim_start()
        .strip_prefix('#')
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}

/// An entry per line or cell, some of them blank, and how they were read unless that was as written.
pub(crate) fn entries(text: &str) -> Result<(Vec<String>, Option<String>), Error> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let lines = Vec::from_iter(lines.map(|line| if is_comment(line) { "" } else { line.trim() }));
    if let Some((title, cells)) = titled_column(&lines) {
        return Ok((cells, Some(format!("the concepts are read from its column \"{title}\""))));
    }
    let is_marked_list = lines.iter().filter(|line| without_marker(line).is_some()).count() > 1;
    let mut entries = Vec::from_iter(lines.iter().map(|line| bare(line, is_marked_list)));
    let changed = lines.iter().zip(&entries).find(|(line, entry)| line != entry);
    let mut note = changed.map(|(line, _)| {
        format!("numbers, bullets, headings and marks are left out, as in \"{line}\"")
    });

    let filled = Vec::from_iter(entries.iter().zip(1..).filter(|(entry, _)| !entry.is_empty()));
    let separators = |entry: &str| entry.matches([',', ';', '\t']).count();
    match filled[..] {
        [(only, _)] if separators(only) > 1 => {
            let parts = only
                .rsplit_once(": ")
                .map_or(only.as_str(), |(_, list)| list)
                .trim_end_matches('.')
                .split([',', ';', '\t']);
            entries =
                parts.map(|part| bare(part.trim().trim_start_matches("and "), false)).collect();
            note = Some(format!("its one line is read as {} concepts", entries.len()));
        }
        [(first, line), _, ..]
            if filled.iter().all(|(entry, _)| separators(entry) > 1)
                || is_untitled_table(&filled) =>
        {
            return Err(Error::Unclear { line, text: first.chars().take(80).collect() });
        }
        _ => {}
    }
    Ok((entries, note))
}

/// The cells under a title such as `concept`, in CSV or in a Markdown table.
fn titled_column(lines: &[&str]) -> Option<(String, Vec<String>)> {
    [b',', b';', b'\t', b'|'].into_iter().find_map(|delimiter| {
        let mut settings = csv::ReaderBuilder::new();
        settings.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
        let text = lines.join("\n");
        let records = Vec::from_iter(
            settings.from_reader(text.as_bytes()).into_records().map_while(Result::ok),
        );
        let (row, column) = records.iter().take(3).enumerate().find_map(|(row, record)| {
            // Alone on its line, "text" may be a concept.
            let titles = if record.len() > 1 { &COLUMN_TITLES[..] } else { &COLUMN_TITLES[..2] };
            let column = titles.iter().find_map(|title| {
                record.iter().position(|cell| cell.eq_ignore_ascii_case(title))
            })?;
            Some((row, column)).filter(|_| {
                records.len() > row + 1
                    && records[row + 1..].iter().all(|later| later.len() <= record.len())
            })
        })?;
        let cells = records[row + 1..]
            .iter()
            .map(|record| bare(record.get(column).unwrap_or_default(), false));
        Some((records[row][column].to_owned(), cells.collect()))
    })
}

/// Whether every line is two cells, and the first ones repeat as classes do. A comma with a space after
/// it is prose.
fn is_untitled_table(lines: &[(&String, usize)]) -> bool {
    let firsts: Option<HashSet<_>> = lines
        .iter()
        .map(|(line, _)| {
            Some(
                line.split_once([',', ';', '\t', ':'])
                    .filter(|(first, _)| !line[first.len()..].starts_with(", "))?
                    .0,
            )
        })
        .collect();
    firsts.is_some_and(|firsts| firsts.len() > 1 && firsts.len() < lines.len())
}

/// What follows `1.`, `2)`, `-` or another bullet.
fn without_marker(line: &str) -> Option<&str> {
    let number = line.trim_start_matches('(');
    let after_number = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let numbered =
        after_number.strip_prefix(['.', ')']).filter(|_| after_number.len() < number.len());
    let rest =
        numbered.or_else(|| line.strip_prefix(['-', '*', '+', '•', '◦', '‣', '·', '–', '—']))?;
    rest.starts_with(char::is_whitespace).then(|| rest.trim_start())
}

/// Empty for a line that is no concept. Among marked lines, a plain sentence is talk about the list.
fn bare(line: &str, is_marked_list: bool) -> String {
    let item = without_marker(line);
    let text = item.unwrap_or(line);
    let is_rule = text.len() > 2 && text.chars().all(|c| "-=*_:—─ ".contains(c));
    let is_heading = text.starts_with("```")
        || text.starts_with("##")
        || text.trim_end_matches('*').ends_with(':');
    let is_talk = is_marked_list
        && item.is_none()
        && (text.ends_with(['.', '!', '?']) || text.starts_with("**"));
    if is_rule || is_heading || is_talk {
        return String::new();
    }
    // In "**a mane**: long hair on the neck", the rest describes the concept.
    let bold = text.strip_prefix("**").and_then(|rest| rest.split_once("**"));
    let led = bold.filter(|(lead, rest)| {
        lead.ends_with(':') || rest.trim_start().starts_with([':', '-', '–', '—'])
    });
    let text = led.map_or(text, |(lead, _)| lead.trim_end_matches(':')).replace("**", "");
    let text = text.trim_end_matches([',', ';']).trim_end();
    let pairs = [('"', '"'), ('“', '”'), ('`', '`'), ('*', '*')];
    let inside = pairs.iter().find_map(|&(open, close)| {
        text.strip_prefix(open)?.strip_suffix(close).filter(|inside| !inside.contains(close))
    });
    inside.unwrap_or(text).into()
}
