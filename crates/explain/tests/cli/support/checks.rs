//! Reading JSON, and assertions that show what they found when they fail.

use serde_json::Value;

/// Returns the number that `value` must be.
#[track_caller]
pub fn number(value: &Value) -> f64 {
    assert!(value.is_number(), "{value} is not a number");
    value.as_f64().unwrap()
}

/// Returns the string that `value` must be.
#[track_caller]
pub fn string(value: &Value) -> &str {
    assert!(value.is_string(), "{value} is not a string");
    value.as_str().unwrap()
}

/// Returns the items of the array that `value` must be.
#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    assert!(value.is_array(), "{value} is not an array");
    value.as_array().unwrap()
}

/// Returns one field of each object in an array.
#[track_caller]
pub fn each(array: &Value, field: &str) -> Vec<Value> {
    items(array).iter().map(|object| object[field].clone()).collect()
}

/// Returns one field of each object in an array, where that field must be a string.
#[track_caller]
pub fn strings<'a>(array: &'a Value, field: &str) -> Vec<&'a str> {
    items(array).iter().map(|object| string(&object[field])).collect()
}

/// Checks that `text` contains `phrase`.
#[track_caller]
pub fn assert_contains(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "{phrase:?} is missing from:\n{}", beginning_of(text));
}

/// Checks that `text` contains each of `phrases`.
#[track_caller]
pub fn assert_contains_all(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert_contains(text, phrase);
    }
}

/// Checks that `text` does not contain `phrase`.
#[track_caller]
pub fn assert_lacks(text: &str, phrase: &str) {
    assert!(!text.contains(phrase), "{phrase:?} should not be in:\n{}", beginning_of(text));
}

/// Shortens a text for a failure's message, because a page with its pictures is very long.
fn beginning_of(text: &str) -> String {
    text.chars().take(5000).collect()
}

/// Checks that two numbers differ by less than `tolerance`.
#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    let difference = (found - expected).abs();
    assert!(difference < tolerance, "{found} is not within {tolerance} of {expected}");
}

/// Checks that an explanation is exact: its bias and its contributions sum to its logit.
#[track_caller]
pub fn assert_adds_up(explanation: &Value) {
    let contributions: f64 =
        each(&explanation["concepts"], "contribution").iter().map(number).sum();

    let total = number(&explanation["bias"]) + contributions;
    assert_close(total, number(&explanation["logit"]), 1e-4);
}
