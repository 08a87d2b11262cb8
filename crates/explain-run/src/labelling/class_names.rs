//! Which names a user may give to classes.

use explain_base::files::cell;
use explain_base::{Error, Result};
use image_sets::why_not_class_names;
use itertools::Itertools;

/// The limits on the classes that a user names.
const MAX_CLASSES: usize = 1000;
const MAX_NAME_CHARACTERS: usize = 100;

/// Removes the spacing that a table's reader would remove.
pub(super) fn tidied(name: &str) -> String {
    name.split_whitespace().join(" ")
}

/// Fails unless a spreadsheet, and then a run, would read each name as that one class.
pub(super) fn check_classes(names: &[String]) -> Result<()> {
    let is_unsafe = |name: &&String| cell(name) != **name;
    let is_long = |name: &String| name.chars().count() > MAX_NAME_CHARACTERS;

    let problem = if names.len() > MAX_CLASSES {
        format!("there are over {MAX_CLASSES}")
    } else if names.iter().any(is_long) {
        format!("one has over {MAX_NAME_CHARACTERS} characters")
    } else if let Some(name) = names.iter().find(is_unsafe) {
        format!("a spreadsheet would take \"{name}\" for a formula, or could not show it")
    } else if let Some(problem) = why_not_class_names(names) {
        problem
    } else {
        return Ok(());
    };
    Err(Error::Config(format!("these cannot be the classes, because {problem}; use other names")))
}
