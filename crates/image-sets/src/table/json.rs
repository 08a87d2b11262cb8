//! Reads JSON as a table: JSON Lines, an array such as Label Studio exports, or COCO annotations.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use csv::StringRecord;
use itertools::Itertools;
use serde_json::{Value, json};

/// Label Studio keeps a model's guesses and unsubmitted work under these keys. They are not labels.
const IGNORED_KEYS: [&str; 2] = ["predictions", "drafts"];
/// Keys beyond this many get no column, which bounds the memory that an odd file can take.
const MAX_COLUMNS: usize = 1000;

/// This maps each key, at any depth of an object, to the values that were found under it.
type Fields<'a> = BTreeMap<&'a str, Vec<String>>;

/// Returns a record of titles, followed by a record for each object.
///
/// Each key at any depth becomes a column. Several values under one key are joined by `|`.
pub(super) fn json_records(text: &str) -> Result<Vec<StringRecord>, String> {
    let objects = parse_objects(text)?;
    let rows = objects.iter().map(flatten).collect_vec();

    // The commonest keys come first, so that the order of the objects does not matter.
    let counts = rows.iter().flat_map(BTreeMap::keys).counts();
    let keys = counts.keys().sorted_by_key(|&key| (Reverse(counts[key]), key));
    let titles: StringRecord = keys.take(MAX_COLUMNS).collect();

    let mut records = vec![titles.clone()];
    records.extend((0..).zip(&rows).map(|(index, fields)| to_record(fields, &titles, index)));
    Ok(records)
}

/// Returns one JSON object for each picture.
fn parse_objects(text: &str) -> Result<Vec<Value>, String> {
    let values: Vec<Value> = serde_json::Deserializer::from_str(text)
        .into_iter()
        .try_collect()
        .map_err(|cause| format!("{cause}; write one JSON object a line"))?;

    Ok(match &values[..] {
        [Value::Array(objects)] => objects.clone(),
        [file] => coco_objects(file).unwrap_or(values),
        _ => values,
    })
}

fn flatten(object: &Value) -> Fields<'_> {
    let mut fields = Fields::new();
    collect_leaves("", object, &mut fields);
    fields
}

/// Files each string, number and boolean in `value` under the nearest key above it.
fn collect_leaves<'a>(key: &'a str, value: &'a Value, fields: &mut Fields<'a>) {
    match value {
        Value::Object(children) => {
            for (key, child) in children {
                if !IGNORED_KEYS.contains(&key.as_str()) {
                    collect_leaves(key, child, fields);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_leaves(key, item, fields);
            }
        }
        Value::Null => {}
        Value::String(text) => fields.entry(key).or_default().push(text.trim().into()),
        other => fields.entry(key).or_default().push(other.to_string()),
    }
}

/// Lays out an object's fields under `titles`. The record keeps its `index` for error messages.
fn to_record(fields: &Fields, titles: &StringRecord, index: u64) -> StringRecord {
    let cell = |title| fields.get(title).into_iter().flatten().unique().join("|");
    let mut record: StringRecord = titles.iter().map(cell).collect();

    let mut position = csv::Position::new();
    position.set_record(index);
    record.set_position(Some(position));
    record
}

/// Turns COCO annotations into one object for each image, labelled with the categories in it.
/// It returns `None` if the file is not in COCO's format.
fn coco_objects(file: &Value) -> Option<Vec<Value>> {
    let images = file["images"].as_array()?;
    let annotations = file["annotations"].as_array()?;
    let categories = file["categories"].as_array()?;

    let categories_by_id = categories.iter().into_group_map_by(|entry| entry["id"].to_string());
    let annotations_by_image =
        annotations.iter().into_group_map_by(|entry| entry["image_id"].to_string());

    let mut objects = Vec::new();
    for image in images {
        let annotations = annotations_by_image.get(&image["id"].to_string()).into_iter().flatten();
        let labels = annotations
            .filter_map(|annotation| categories_by_id.get(&annotation["category_id"].to_string()))
            .map(|categories| &categories[0]["name"])
            .collect_vec();
        objects.push(json!({"image": image["file_name"], "labels": labels}));
    }
    Some(objects)
}
