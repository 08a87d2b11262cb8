//! Recognises a dataset whose class folders are spread over numbered folders: folds such as
//! `fold_0/CLASS/`, or parts such as `split1/CLASS/`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use crate::entries::{held_out_folder, is_container, list_names, name_of, series_word, subfolders};
use crate::splits::SplitKind;

/// Numbered folders with one of these words are classes, whatever lies inside them.
const CLASS_WORDS: [&str; 10] =
    ["", "c", "n", "class", "label", "category", "type", "stage", "grade", "level"];

/// One fold or part of a dataset, or the whole of a dataset that has neither.
pub(super) struct Part {
    /// The title and the cell that record it for each of its pictures.
    pub cell: Option<(Arc<str>, String)>,
    /// This folder holds its class folders.
    pub folder: PathBuf,
}

/// Returns the parts of the dataset in `root`, with a note if taking them as such was a choice.
pub(super) fn find_parts(root: &Path, notes: &mut Vec<String>) -> Vec<Part> {
    let folders = subfolders(root);

    match series_word(&folders).as_deref() {
        Some("fold") => folders.iter().map(|folder| fold_in(folder)).collect(),
        Some(word) if !CLASS_WORDS.contains(&word) && share_classes(&folders) => {
            notes.push(format!(
                "The folders {} hold the same classes, and are read as parts of one dataset; \
                 --group part keeps each on one side of the split",
                list_names(&folders, root)
            ));
            let part = |folder: &PathBuf| Part {
                cell: Some(("part".into(), name_of(folder))),
                folder: folder.clone(),
            };
            folders.iter().map(part).collect()
        }
        _ => vec![Part { cell: None, folder: root.into() }],
    }
}

fn fold_in(folder: &Path) -> Part {
    // If a fold has splits, only its test split is its own. Its training split repeats the others.
    let inner = subfolders(folder);
    let own = held_out_folder(&inner).map_or(folder, PathBuf::as_path);
    Part { cell: Some(("fold".into(), name_of(folder))), folder: own.into() }
}

/// Returns whether each folder holds folders, and at least two of their names occur in several.
fn share_classes(folders: &[PathBuf]) -> bool {
    let names_in = |folder: &PathBuf| -> BTreeSet<String> {
        let mut inner = subfolders(folder);
        inner.retain(|path| !is_container(path) && SplitKind::in_name(path).is_none());
        inner.iter().map(|path| name_of(path)).collect()
    };
    let names = folders.iter().map(names_in).collect_vec();
    !names.iter().any(BTreeSet::is_empty) && names.iter().flatten().duplicates().count() > 1
}
