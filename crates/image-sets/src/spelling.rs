//! When two names are one class.

use unicode_normalization::UnicodeNormalization;

/// The same for names that look the same but for a full stop, and for a number however it is written, as `1` and `1.0`.
pub(crate) fn appearance(name: &str) -> String {
    let visible: String = name.nfkc().filter(|c| !matches!(c, '\u{feff}' | '\u{200b}')).collect();
    let name = visible.split_whitespace().collect::<Vec<_>>().join(" ");
    match name.split_once('.') {
        Some((whole, zeros))
            if whole.parse::<i64>().is_ok() && zeros.bytes().all(|byte| byte == b'0') =>
        {
            whole.into()
        }
        _ => name
            .strip_suffix('.')
            .filter(|rest| rest.ends_with(char::is_alphabetic))
            .unwrap_or(&name)
            .into(),
    }
}

/// The form in which two names of one class are equal, whatever their case, spacing or Unicode form.
pub fn class_key(name: &str) -> String {
    appearance(name).to_lowercase()
}
