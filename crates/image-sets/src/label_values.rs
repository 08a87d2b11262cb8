//! What the user says that the values of labels mean.

use std::collections::HashMap;

use crate::class_key;
use crate::yes_no::plain_answer;

/// An entry with only this word says that the values are classes, however they look.
const ARE_CLASSES: &str = "classes";
/// This value stands for an empty cell.
const BLANK: &str = "blank";
/// This meaning says that the label is not known.
const UNKNOWN: &str = "unknown";

/// Gives values of labels another meaning than they would be read with.
///
/// In columns of findings, a meaning is `yes`, `no` or `unknown`. In a column of classes, it is the
/// name of a class, or `unknown` to leave the picture out.
#[derive(Debug, Clone, Default)]
pub struct LabelValues {
    /// The meaning of each value, by its [`class_key`]. `None` says that it is not known.
    meanings: HashMap<String, Option<String>>,
    /// Whether values that look like measurements or names are taken as classes all the same.
    pub are_classes: bool,
}

impl LabelValues {
    /// Reads entries such as `-1=yes`, `blank=unknown` and `classes`. An error is for the user.
    pub fn parse(entries: &[String]) -> Result<Self, String> {
        let mut values = Self::default();
        for entry in entries {
            if class_key(entry) == ARE_CLASSES {
                values.are_classes = true;
                continue;
            }

            let pair = entry.split_once('=').filter(|(_, meaning)| !meaning.trim().is_empty());
            let Some((value, meaning)) = pair else {
                return Err(format!(
                    "data.label_values has \"{entry}\"; write VALUE=MEANING, as in -1=yes or \
                     blank=unknown"
                ));
            };

            let key = Some(class_key(value)).filter(|key| key != BLANK).unwrap_or_default();
            let meaning = (class_key(meaning) != UNKNOWN).then(|| meaning.trim().to_owned());
            if values.meanings.insert(key, meaning).is_some() {
                return Err(format!("data.label_values has \"{value}\" twice; keep one meaning"));
            }
        }
        Ok(values)
    }

    /// Returns the meaning that the user gave to a value, if any. The inner `None` is "not known".
    pub(crate) fn meaning(&self, value: &str) -> Option<Option<&str>> {
        if self.meanings.is_empty() {
            return None;
        }
        self.meanings.get(&class_key(value)).map(Option::as_deref)
    }

    /// Returns the answer of yes, no or not known that the user gave to a value, if any.
    pub(crate) fn answer(&self, value: &str) -> Option<Option<bool>> {
        match self.meaning(value)? {
            Some(meaning) => plain_answer(meaning).map(Some),
            None => Some(None),
        }
    }
}
