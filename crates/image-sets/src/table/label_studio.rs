//! Finds what people chose in Label Studio's exports, and nothing that a model guessed.
//!
//! A task has `data` and `annotations`. Each annotation's `result` has an entry for each control of
//! the labelling page, which `from_name` names, and for each region that was drawn with it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

use crate::Reader;
use crate::rows::UNLABELLED;

/// The labels that one person gave to a picture, by the name of the control.
type Answer = BTreeMap<String, BTreeSet<String>>;

/// Returns whether an object is a task of a full export.
pub(super) fn is_task(object: &Value) -> bool {
    object["data"].is_object() && annotations_of(object).is_some()
}

/// Releases before 1.0 called annotations completions.
fn annotations_of(task: &Value) -> Option<&Vec<Value>> {
    task["annotations"].as_array().or(task["completions"].as_array())
}

/// Turns each task into an object with its data, and a list of labels for each control.
pub(super) fn as_plain_objects(tasks: Vec<Value>, reader: &Reader) -> Vec<Value> {
    let answers = tasks.iter().map(agreed_answer).collect_vec();
    let controls = answers.iter().flatten().flat_map(Answer::keys).unique().collect_vec();

    let mut objects = Vec::new();
    for (mut task, answer) in tasks.into_iter().zip(&answers) {
        let Some(Value::Object(mut object)) = task.get_mut("data").map(Value::take) else {
            continue;
        };

        for &control in &controls {
            // An empty answer says that nothing is there. Any other just skips this control.
            let labels =
                match answer.as_ref().map(|answer| (answer.get(control), answer.is_empty())) {
                    Some((Some(labels), _)) => labels.iter().map(String::as_str).collect(),
                    Some((None, true)) => Vec::new(),
                    _ => vec![UNLABELLED],
                };

            let asked = reader.label_columns.first().filter(|title| !object.contains_key(*title));
            let title = if controls.len() > 1 { control } else { asked.map_or("label", |it| it) };
            object.insert(title.into(), labels.into());
        }
        objects.push(Value::Object(object));
    }
    objects
}

/// Returns the answer that is marked as the ground truth, or else the one that most people gave.
/// There is none if nobody answered, or if no answer has more votes than every other.
fn agreed_answer(task: &Value) -> Option<Answer> {
    let is_set = |annotation: &Value, key: &str| annotation[key] == true;
    let mut given = annotations_of(task)?.iter().collect_vec();
    given.retain(|it| !is_set(it, "was_cancelled") && !is_set(it, "skipped"));
    if given.iter().any(|it| is_set(it, "ground_truth")) {
        given.retain(|it| is_set(it, "ground_truth"));
    }

    let votes = given.into_iter().map(answer_in).counts();
    let leaders = votes.into_iter().max_set_by_key(|&(_, count)| count);
    leaders.into_iter().exactly_one().ok().map(|(answer, _)| answer)
}

fn answer_in(annotation: &Value) -> Answer {
    let mut answer = Answer::new();
    for entry in annotation["result"].as_array().into_iter().flatten() {
        let labels = labels_in(&entry["value"]);
        if !labels.is_empty() {
            let control = entry["from_name"].as_str().unwrap_or("label");
            answer.entry(control.into()).or_default().extend(labels);
        }
    }
    answer
}

/// Lists the labels in one control's value, under keys such as `choices` and `rectanglelabels`.
fn labels_in(value: &Value) -> Vec<String> {
    let holds_labels = |key: &str| key == "choices" || key == "taxonomy" || key.ends_with("labels");
    let lists = value.as_object().into_iter().flatten().filter(|(key, _)| holds_labels(key));

    // An entry of a taxonomy is a path, whose last step is the label.
    let items = lists.filter_map(|(_, list)| list.as_array()).flatten();
    let leaves = items.map(|item| item.as_array().and_then(|path| path.last()).unwrap_or(item));
    leaves.filter_map(|leaf| Some(leaf.as_str()?.trim().to_owned())).collect()
}

/// Reads a cell of a CSV export, which holds JSON for anything but a single choice.
pub(super) fn labels_in_cell(cell: &str) -> Option<Vec<String>> {
    if !cell.starts_with(['[', '{']) {
        return None;
    }

    let items = match serde_json::from_str(cell).ok()? {
        Value::Array(items) => items,
        only => vec![only],
    };
    let labels_of = |item: &Value| match item {
        Value::String(name) => Some(vec![name.clone()]),
        _ => Some(labels_in(item)).filter(|labels| !labels.is_empty()),
    };
    let labels: Vec<Vec<String>> = items.iter().map(labels_of).collect::<Option<_>>()?;
    Some(labels.concat())
}
