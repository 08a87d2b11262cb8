//! Reads JSON as a table: JSON Lines, or an array of objects.

use itertools::Itertools;
use serde_json::Value;

use super::label_studio;
use super::record::{Field, Fields};
use crate::Reader;

/// Labelling tools keep a model's guesses and unsubmitted work under these keys.
const IGNORED_KEYS: [&str; 3] = ["prediction", "predictions", "drafts"];

/// Returns a row for each object. Each key at any depth becomes a column.
pub(super) fn json_rows(text: &str, reader: &Reader) -> Result<Vec<Fields>, String> {
    let mut objects: Vec<Value> = serde_json::Deserializer::from_str(text)
        .into_iter()
        .try_collect()
        .map_err(|cause| format!("it is not valid JSON ({cause}); export it again"))?;
    if let [Value::Array(items)] = &mut objects[..] {
        objects = std::mem::take(items);
    }

    if objects.iter().any(label_studio::is_task) {
        objects = label_studio::as_plain_objects(objects, reader);
    }

    let mut rows = Vec::new();
    for object in objects {
        let mut fields = Fields::new();
        add_json_fields("", &object, &mut fields);
        rows.push(fields);
    }
    Ok(rows)
}

/// Files each string, number and boolean in `value` under the nearest key above it. A key that has
/// an array, or that occurs several times, gets a list.
pub(crate) fn add_json_fields(key: &str, value: &Value, fields: &mut Fields) {
    match value {
        Value::Object(children) => {
            for (key, child) in children {
                if !IGNORED_KEYS.contains(&key.as_str()) {
                    add_json_fields(key, child, fields);
                }
            }
        }
        Value::Array(items) => {
            if !items.iter().any(Value::is_object) {
                fields.entry(key.into()).or_insert(Field::List(Vec::new()));
            }
            for item in items {
                add_json_fields(key, item, fields);
            }
        }
        Value::Null => {}
        Value::String(text) => add_text(key, text.trim().into(), fields),
        other => add_text(key, other.to_string(), fields),
    }
}

fn add_text(key: &str, text: String, fields: &mut Fields) {
    let field = match fields.remove(key) {
        None => Field::Text(text),
        Some(Field::Text(first)) if first == text => Field::Text(text),
        Some(Field::Text(first)) => Field::List(vec![first, text]),
        Some(Field::List(mut items)) => {
            items.push(text);
            Field::List(items)
        }
    };
    fields.insert(key.into(), field);
}
