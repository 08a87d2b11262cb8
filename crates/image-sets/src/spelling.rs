//! Decides when two spellings name the same class, and when a cell names nothing.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

/// The byte-order mark and the zero-width space are often pasted into names unnoticed.
const INVISIBLE: [char; 2] = ['\u{feff}', '\u{200b}'];

/// Spreadsheets, R, pandas and databases write these for a missing value.
const MISSING_VALUES: [&str; 14] = [
    "", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "NA", "N/A", "n/a", "<NA>", "NaN", "nan",
    "NULL", "null",
];

/// Returns whether a table's cell is empty, or holds what a program writes for a missing value.
pub fn is_missing(cell: &str) -> bool {
    MISSING_VALUES.contains(&cell)
}

/// Returns a key that is equal for two names of one class, whatever their case, spacing or Unicode
/// form.
pub fn class_key(name: &str) -> String {
    normalise_spelling(name).to_lowercase()
}

/// Removes the differences that a person would not count, but keeps the case.
///
/// These are the Unicode form, the spacing, a full stop after a word, and zeros after an integer.
pub(crate) fn normalise_spelling(name: &str) -> String {
    let visible: String = name.nfkc().filter(|c| !INVISIBLE.contains(c)).collect();
    let name = visible.split_whitespace().join(" ");

    strip_zero_fraction(&name).or_else(|| strip_full_stop(&name)).unwrap_or(&name).into()
}

/// Turns `1.0` into `1`, since pandas and spreadsheets often save integer labels as floats.
fn strip_zero_fraction(name: &str) -> Option<&str> {
    let (whole, fraction) = name.split_once('.')?;

    let is_integer = whole.parse::<i64>().is_ok() && fraction.bytes().all(|byte| byte == b'0');
    is_integer.then_some(whole)
}

fn strip_full_stop(name: &str) -> Option<&str> {
    name.strip_suffix('.').filter(|rest| rest.ends_with(char::is_alphabetic))
}
