//! A table's text as rows of cells.

use csv::StringRecord;

use super::json::json_records;

type Records<'a> = Box<dyn Iterator<Item = StringRecord> + 'a>;

/// Each way to read it. Spreadsheets in much of the world part their cells with semicolons.
pub(super) fn readings(text: &str) -> Result<Vec<Records<'_>>, String> {
    if text.trim_start().starts_with('{')
        || text
            .trim_start()
            .strip_prefix('[')
            .is_some_and(|rest| rest.trim_start().starts_with('{'))
    {
        return Ok(vec![Box::new(json_records(text)?.into_iter())]);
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
