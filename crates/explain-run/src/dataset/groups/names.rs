//! Decides when two names that people typed, such as `P1` and `p01`, are of the same group.
//!
//! Joining two groups by mistake costs a little precision, whereas parting one leaks it into the
//! test split. So a doubtful pair is joined.

use std::collections::BTreeMap;

use explain_base::Progress;
use explain_base::files::some_of;
use image_sets::{class_key, is_missing};
use itertools::Itertools;

/// People put these between the parts of a name, or leave them out, as they please.
const SEPARATORS: [char; 8] = [' ', '_', '-', '.', '‐', '–', '—', '−'];

/// Returns a key that is equal for two names of one group.
///
/// It ignores case, Unicode form, spaces, hyphens, underscores and full stops, and zeros before a
/// number. A name that is a number counts by its value, so `1`, `1.0` and `01` are one group. The
/// key is empty for a blank or a missing value, such as `NA`, whose picture is in no group.
pub fn group_key(name: &str) -> String {
    if is_missing(name.trim()) {
        return String::new();
    }

    // Going through upper case joins letters that have two lower cases, such as "ß" and "ss".
    let text: String =
        class_key(name).to_uppercase().chars().flat_map(char::to_lowercase).collect();
    if let Some(number) = number_key(&text) {
        return number;
    }

    let key = parts_key(&text);
    if key.is_empty() { text } else { key }
}

/// Writes a number in its shortest form, or returns `None` if the text is no number.
///
/// It works on the digits, since a float would join ids of more than 15 digits.
fn number_key(text: &str) -> Option<String> {
    // NumPy and spreadsheets write numbers so. An id such as "12e3" has no sign in its exponent.
    if text.contains("e+") {
        return text.parse::<f64>().ok().map(|number| number.to_string());
    }

    let sign = if text.starts_with('-') { "-" } else { "" };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once(['.', ',']).unwrap_or((unsigned, ""));
    if whole.is_empty() || !whole.chars().chain(fraction.chars()).all(|c| c.is_ascii_digit()) {
        return None;
    }

    let whole = without_leading_zeros(whole);
    Some(match fraction.trim_end_matches('0') {
        "" => format!("{sign}{whole}"),
        fraction => format!("{sign}{whole}.{fraction}"),
    })
}

/// Joins the words and numbers of a name. Only two numbers keep a mark between them, so that
/// `1_11` and `11_1` stay apart.
fn parts_key(text: &str) -> String {
    let mut key = String::new();
    for part in text.split(SEPARATORS) {
        for (is_number, run) in &part.chars().chunk_by(char::is_ascii_digit) {
            let run: String = run.collect();
            if !is_number {
                key.push_str(&run);
                continue;
            }

            if key.ends_with(|c: char| c.is_ascii_digit()) {
                key.push('.');
            }
            key.push_str(without_leading_zeros(&run));
        }
    }
    key
}

fn without_leading_zeros(digits: &str) -> &str {
    match digits.trim_start_matches('0') {
        "" => "0",
        rest => rest,
    }
}

/// Tells the user which of these names of groups are spelt differently, but are read as one.
pub(crate) fn note_joined_spellings(names: &[String], progress: &Progress) {
    let mut spellings_by_key = BTreeMap::<String, Vec<String>>::new();
    for name in names.iter().unique().sorted() {
        spellings_by_key.entry(group_key(name)).or_default().push(format!("\"{name}\""));
    }
    spellings_by_key.remove("");

    let joined = spellings_by_key.into_values().filter(|spellings| spellings.len() > 1);
    let joined = joined.map(|spellings| spellings.join(" = ")).collect_vec();
    if !joined.is_empty() {
        progress.note(&format!(
            "Some groups are spelt in several ways, and each is read as one group: {}. To keep \
             two apart, give them different letters or numbers",
            some_of(&joined)
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_have_one_key() {
        for spellings in [
            &["P1", "p1", " P 1 ", "P-01", "p_001", "Ｐ１", "P\u{a0}1\u{200b}"][..],
            &["1", "1.0", "01", "+1", "1,00", "1.000000000000000000e+00"],
            &["0", "00", "0.0"],
            &["1.5", "1.50", "1-5"],
            &["José", "JOSE\u{301}"],
            &["Straße", "STRASSE"],
            &["", " ", "NA", "#N/A", "nan"],
        ] {
            let keys = spellings.iter().map(|name| group_key(name)).unique().collect_vec();
            assert_eq!(keys.len(), 1, "{keys:?}");
            assert_eq!(group_key(&keys[0]), keys[0]);
        }
    }

    #[test]
    fn different_names_keep_different_keys() {
        let names = [
            "",
            "-",
            "1",
            "-1",
            "10",
            "100",
            "1.05",
            "1.5",
            "1_11",
            "11_1",
            "111",
            "12e3",
            "12000",
            "P1",
            "P10",
            "a/bc",
            "ab/c",
            "12345678901234567890",
            "12345678901234567891",
        ];
        assert!(names.map(group_key).iter().all_unique());
    }
}
