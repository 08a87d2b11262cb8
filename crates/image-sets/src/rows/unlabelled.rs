//! Recognises class names, such as "unlabelled", that only say that a picture has no label.

use itertools::Itertools;

use crate::spelling::class_key;

/// A reader gives this label to a picture that its format marks as having none yet.
pub(crate) const UNLABELLED: &str = "unlabelled";

/// Names are compared with these in lower case, and without spaces, hyphens or underscores.
const PLACEHOLDERS: [&str; 7] =
    ["nolabel", "nolabels", "unlabelled", "unlabeled", "notlabelled", "notlabeled", "unannotated"];

/// Returns the distinct names among `classes` that stand for a missing label.
pub(crate) fn placeholder_classes<'a>(classes: impl Iterator<Item = &'a String>) -> Vec<String> {
    let classes = classes.unique().sorted().collect_vec();

    // By scikit-learn's convention, -1 marks an unlabelled example. But it is a real class in a
    // binary problem, or on a scale that goes below -1.
    let stays_above_minus_one =
        |class: &&String| class.parse::<f64>().ok().is_none_or(|number| number >= -1.0);
    let minus_one_is_placeholder = classes.len() > 2 && classes.iter().all(stays_above_minus_one);

    // A question mark is a real class among other punctuation marks, as in a set of characters.
    let is_punctuation = |class: &&&String| !class.contains(char::is_alphanumeric);
    let question_mark_is_placeholder = classes.iter().filter(is_punctuation).count() == 1;

    let mut placeholders = Vec::new();
    for class in classes {
        let key = class_key(class);
        let is_placeholder = match key.as_str() {
            "-1" => minus_one_is_placeholder,
            "?" => question_mark_is_placeholder,
            _ => PLACEHOLDERS.contains(&key.replace(['_', ' ', '-'], "").as_str()),
        };
        if is_placeholder {
            placeholders.push(class.clone());
        }
    }
    placeholders
}

/// Tells the user that `count` pictures were left out for having one of the `placeholders`.
pub(crate) fn unlabelled_note(count: usize, placeholders: &[String]) -> Option<String> {
    if count == 0 {
        return None;
    }

    // Readers use this label too, so the user may never have written it.
    if placeholders == [UNLABELLED] {
        return Some(format!(
            "{count} pictures have no label or are marked as unlabelled, and are left out"
        ));
    }

    let names = placeholders.join("\" or \"");
    Some(format!(
        "{count} pictures have no label, but \"{names}\", and are left out; \
         rename it if it is a class"
    ))
}
