//! Parses a table's text into records, which are rows of cells that have no meaning yet.

use std::collections::HashSet;

use super::json::json_rows;
use super::label_studio::labels_in_cell;
use super::record::Record;
use crate::Reader;

type Records<'a> = Box<dyn Iterator<Item = Record> + 'a>;

/// Semicolons are tried too, since spreadsheets use them where decimals are written with a comma.
const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];

/// Returns each way to parse the text: one for JSON, and otherwise one for each delimiter.
pub(super) fn candidate_parses<'a>(
    text: &'a str,
    reader: &Reader,
) -> Result<Vec<Records<'a>>, String> {
    if is_json(text) {
        let records = Record::titled(json_rows(text, reader)?);
        return Ok(vec![Box::new(records.into_iter())]);
    }
    Ok(DELIMITERS.map(|delimiter| delimited_records(text, delimiter)).into())
}

/// Returns whether the text starts as a JSON object or as an array of objects.
fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    let first_value = text.strip_prefix('[').unwrap_or(text);
    first_value.trim_start().starts_with('{')
}

fn delimited_records(text: &str, delimiter: u8) -> Records<'_> {
    let mut settings = csv::ReaderBuilder::new();
    settings.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);

    let records = settings.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    let records = records.map(Record::of_texts).filter(has_content);
    Box::new(records.map(|record| record.with_lists(labels_in_cell)))
}

/// Returns false for a blank row, and for the line `sep=;` that tells Excel the delimiter.
fn has_content(record: &Record) -> bool {
    record.iter().any(|cell| !cell.is_empty()) && !record[0].starts_with("sep=")
}

/// Returns the different values in a column.
pub(super) fn distinct_cells(records: &[Record], column: usize) -> HashSet<&str> {
    records.iter().filter_map(|record| record.get(column)).collect()
}
