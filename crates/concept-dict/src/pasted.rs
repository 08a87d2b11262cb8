//! Finds the concepts in a text that was typed, pasted from a chat, or saved from a spreadsheet.

use std::collections::HashSet;

use csv::StringRecord;

use crate::Error;
use crate::markup::{strip_list_marker, strip_markup};

/// These titles mark a table's column of concepts. The likeliest title comes first.
const COLUMN_TITLES: [&str; 6] = ["concept", "concepts", "text", "word", "words", "description"];
/// Only these count as a title when alone on a line, where "text" could be a concept itself.
const LONE_TITLES: [&str; 2] = ["concept", "concepts"];
/// A table's titles are looked for in this many rows, since a remark may come before them.
const TITLE_SEARCH_ROWS: usize = 3;
/// These characters separate the items of a list that is written on one line. The last three are
/// the full-width marks of Chinese and Japanese.
const SEPARATORS: [char; 6] = [',', ';', '\t', '，', '；', '、'];
/// An error quotes at most this many characters of a line.
const MAX_QUOTED_CHARACTERS: usize = 80;

/// The entries of a list, before repeats are dropped.
pub(crate) struct Entries {
    /// There is one text for each line or cell. It is blank where that held no concept.
    pub texts: Vec<String>,
    /// This tells the user how the list was read, unless every line was taken as written.
    pub note: Option<String>,
}

/// Returns whether a line of a list is a comment. The `#` must stand alone, so `#1` is a concept.
pub fn is_comment(line: &str) -> bool {
    line.trim_start()
        .strip_prefix('#')
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}

/// Reads `text` as a table with titles, as a list on one line, or as one concept a line.
pub(crate) fn read_entries(text: &str) -> Result<Entries, Error> {
    // Comments become blank lines, so that errors give the line numbers of the file.
    let lines: Vec<&str> = text
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(|line| if is_comment(line) { "" } else { line.trim() })
        .collect();

    if let Some(column) = read_titled_column(&lines) {
        return Ok(column);
    }

    let entries = read_lines(&lines);
    let filled: Vec<&str> =
        entries.texts.iter().map(String::as_str).filter(|text| !text.is_empty()).collect();

    match filled[..] {
        [only] if has_several_separators(only) => Ok(split_line(only)),
        [first, _, ..] if is_untitled_table(&filled) => {
            let leading_blanks = entries.texts.iter().take_while(|text| text.is_empty()).count();
            let text = first.chars().take(MAX_QUOTED_CHARACTERS).collect();
            Err(Error::Unclear { line: leading_blanks + 1, text })
        }
        _ => Ok(entries),
    }
}

/// Takes each line, without its markup, as one entry.
fn read_lines(lines: &[&str]) -> Entries {
    let marked_lines = lines.iter().filter(|line| strip_list_marker(line).is_some()).count();
    let is_marked_list = marked_lines > 1;
    let texts: Vec<String> = lines.iter().map(|line| strip_markup(line, is_marked_list)).collect();

    let first_changed = lines.iter().zip(&texts).find(|(line, text)| line != text);
    let note = first_changed.map(|(line, _)| {
        format!("numbers, bullets, headings and marks are left out, as in \"{line}\"")
    });
    Entries { texts, note }
}

/// Returns whether a line has three parts or more. A single comma may be inside a concept.
fn has_several_separators(line: &str) -> bool {
    line.matches(SEPARATORS).count() > 1
}

/// Splits a sentence such as "Concepts: a fin, scales, and gills." into its items.
fn split_line(line: &str) -> Entries {
    let introduced = line.rsplit_once(": ").or_else(|| line.rsplit_once('：'));
    let list = introduced.map_or(line, |(_introduction, list)| list);
    let items = list.trim_end_matches(['.', '。']).split(SEPARATORS);
    let texts: Vec<String> =
        items.map(|item| strip_markup(item.trim().trim_start_matches("and "), false)).collect();

    let note = format!("its one line is read as {} concepts", texts.len());
    Entries { texts, note: Some(note) }
}

/// Reads the cells under a title such as `concept`, if the lines are a CSV or Markdown table.
fn read_titled_column(lines: &[&str]) -> Option<Entries> {
    let text = lines.join("\n");
    [b',', b';', b'\t', b'|'].into_iter().find_map(|delimiter| {
        let records = parse_table(&text, delimiter);
        (0..TITLE_SEARCH_ROWS).find_map(|row| read_concept_column(records.get(row..)?))
    })
}

fn parse_table(text: &str, delimiter: u8) -> Vec<StringRecord> {
    let mut settings = csv::ReaderBuilder::new();
    settings.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    settings.from_reader(text.as_bytes()).into_records().map_while(Result::ok).collect()
}

/// Reads the column of concepts, if the first record holds the titles of the records after it.
fn read_concept_column(records: &[StringRecord]) -> Option<Entries> {
    let (titles, body) = records.split_first()?;
    let known_titles = if titles.len() > 1 { &COLUMN_TITLES[..] } else { &LONE_TITLES[..] };
    let column = known_titles
        .iter()
        .find_map(|known| titles.iter().position(|title| title.eq_ignore_ascii_case(known)))?;

    // A row with more cells than there are titles shows that the delimiter is the wrong one.
    if body.is_empty() || body.iter().any(|record| record.len() > titles.len()) {
        return None;
    }

    let cells = body.iter().map(|record| record.get(column).unwrap_or_default());
    Some(Entries {
        texts: cells.map(|cell| strip_markup(cell, false)).collect(),
        note: Some(format!("the concepts are read from its column \"{}\"", &titles[column])),
    })
}

/// Returns whether the lines look like the rows of a table that has no titles.
///
/// They do if each has three cells or more, or if their first cells repeat as class names would.
fn is_untitled_table(lines: &[&str]) -> bool {
    if lines.iter().all(|line| has_several_separators(line)) {
        return true;
    }

    let first_cells: Option<HashSet<&str>> = lines.iter().map(|line| first_cell(line)).collect();
    first_cells.is_some_and(|distinct| distinct.len() > 1 && distinct.len() < lines.len())
}

/// Returns what comes before a line's first separator, unless the line reads as prose.
fn first_cell(line: &str) -> Option<&str> {
    let (cell, _) = line.split_once([',', ';', '\t', ':'])?;

    // People put a space after a comma, and spreadsheets do not.
    let is_prose = line[cell.len()..].starts_with(", ");
    (!is_prose).then_some(cell)
}
