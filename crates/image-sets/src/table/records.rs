//! A table's text as rows of cells.

use std::path::Path;

use csv::StringRecord;
use serde_json::{Map, Value};

type Records<'a> = Box<dyn Iterator<Item = StringRecord> + 'a>;

pub(crate) fn is_table(path: &Path) -> bool {
    let is_named =
        |ending: &str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending));
    ["csv", "tsv", "jsonl"].into_iter().any(is_named) && path.is_file()
}

/// Each way to read it. Spreadsheets in much of the world part their cells with semicolons.
pub(super) fn readings(text: &str) -> Result<Vec<Records<'_>>, String> {
    if text.trim_start().starts_with('{') {
        return Ok(vec![Box::new(json_lines(text)?.into_iter())]);
    }
    let reading = |delimiter| {
        let mut settings = csv::ReaderBuilder::new();
        settings.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
        let records = settings.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
        let is_content = |record: &StringRecord| {
            record.iter().any(|cell| !cell.is_empty()) && !record[0].starts_with("sep=")
        };
        Box::new(records.filter(is_content)) as Records
    };
    Ok([b',', b';', b'\t'].map(reading).into())
}

/// The first object's keys are the titles.
fn json_lines(text: &str) -> Result<Vec<StringRecord>, String> {
    let objects: Result<Vec<Map<String, Value>>, _> =
        serde_json::Deserializer::from_str(text).into_iter().collect();
    let objects = objects.map_err(|cause| format!("{cause}; write one JSON object a line"))?;
    let titles: StringRecord = objects.iter().take(1).flat_map(Map::keys).collect();
    let record = |(number, object): (u64, &Map<String, Value>)| {
        let mut record: StringRecord =
            titles.iter().map(|title| object.get(title).map_or(String::new(), cell)).collect();
        record.set_position(Some(csv::Position::new().set_record(number).clone()));
        record
    };
    Ok([titles.clone()].into_iter().chain((0..).zip(&objects).map(record)).collect())
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().into(),
        Value::Array(parts) => Vec::from_iter(parts.iter().map(cell)).join("|"),
        other => other.to_string(),
    }
}
