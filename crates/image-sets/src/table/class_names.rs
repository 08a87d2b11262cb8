//! Checks that the names of classes, once written into a table, are read back as they were meant.

use csv::StringRecord;
use itertools::Itertools;

use super::record::Record;
use super::separators::label_separators;
use crate::rows::{placeholder_classes, why_not_classes};
use crate::{Reader, class_key, is_missing};

/// Whether a cell in a column of classes only says that its picture has no label.
pub fn means_no_label(cell: &str) -> bool {
    is_missing(cell) || !placeholder_classes([cell.to_owned()].iter()).is_empty()
}

/// Says why a table whose labels are these names would be misread, if it would be.
pub fn why_not_class_names(names: &[String]) -> Option<String> {
    if let Some(name) = names.iter().duplicates_by(|name| class_key(name)).next() {
        return Some(format!("\"{name}\" is there twice, apart from capitals and spacing"));
    }

    let placeholders = placeholder_classes(names.iter());
    if let Some(name) = names.iter().find(|it| means_no_label(it) || placeholders.contains(it)) {
        return Some(format!("a table would take \"{name}\" for a missing label"));
    }

    let records = names.iter().map(|name| Record::of_texts(StringRecord::from(vec![name])));
    if let Some(separators) = label_separators(&records.collect_vec(), 0, false, &Reader::default())
    {
        let name = names.iter().find(|name| name.contains(|c| separators.contains(c)))?;
        return Some(format!("a table would take \"{name}\" for a list of several labels"));
    }

    // In a table, each class has several rows.
    let cells = names.iter().chain(names).map(String::as_str).collect_vec();
    why_not_classes(&cells)
        .map(|cause| format!("a table would take them to be labels that {cause}"))
}
