//! JSON as rows: an object a line, an array of objects as Label Studio exports, or COCO's annotations.

use std::collections::BTreeMap;

use csv::StringRecord;
use itertools::Itertools;
use serde_json::{Value, json};

/// These hold a model's guesses, or work that was not submitted.
const UNSURE: [&str; 2] = ["predictions", "drafts"];

/// A column for each key at any depth. Several values of one key are joined by `|`.
pub(super) fn json_records(text: &str) -> Result<Vec<StringRecord>, String> {
    let values: Vec<Value> = serde_json::Deserializer::from_str(text)
        .into_iter()
        .try_collect()
        .map_err(|cause| format!("{cause}; write one JSON object a line"))?;
    let objects = match &values[..] {
        [Value::Array(tasks)] => tasks.clone(),
        [file] => coco(file).unwrap_or(values),
        _ => values,
    };
    let rows = objects.iter().map(|object| {
        let mut cells = BTreeMap::new();
        collect("", object, &mut cells);
        cells
    });
    let rows = rows.collect_vec();
    let titles: StringRecord = rows.iter().flat_map(BTreeMap::keys).unique().take(1000).collect();
    let record = |(number, cells): (u64, &BTreeMap<&str, Vec<String>>)| {
        let mut record: StringRecord = titles
            .iter()
            .map(|title| {
                cells.get(title).map_or(String::new(), |all| all.iter().unique().join("|"))
            })
            .collect();
        record.set_position(Some(csv::Position::new().set_record(number).clone()));
        record
    };
    Ok([titles.clone()].into_iter().chain((0..).zip(&rows).map(record)).collect())
}

fn collect<'a>(key: &'a str, value: &'a Value, cells: &mut BTreeMap<&'a str, Vec<String>>) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !UNSURE.contains(&key.as_str()))
            .for_each(|(key, value)| collect(key, value, cells)),
        Value::Array(parts) => parts.iter().for_each(|part| collect(key, part, cells)),
        Value::Null => {}
        Value::String(text) => cells.entry(key).or_default().push(text.trim().into()),
        other => cells.entry(key).or_default().push(other.to_string()),
    }
}

fn coco(file: &Value) -> Option<Vec<Value>> {
    let [images, boxes, classes] =
        ["images", "annotations", "categories"].map(|key| file[key].as_array());
    let names = classes?.iter().into_group_map_by(|class| class["id"].to_string());
    let boxes = boxes?.iter().into_group_map_by(|found| found["image_id"].to_string());
    let row = |image: &Value| {
        let shown = boxes.get(&image["id"].to_string()).into_iter().flatten();
        let labels = shown
            .filter_map(|found| Some(&names.get(&found["category_id"].to_string())?[0]["name"]));
        json!({"image": image["file_name"], "labels": labels.collect_vec()})
    };
    Some(images?.iter().map(row).collect())
}
