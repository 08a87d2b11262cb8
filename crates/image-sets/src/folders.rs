//! Datasets with a folder per class.

use std::path::{Path, PathBuf};

use crate::walk::{Found, is_litter};
use crate::{Dataset, Error, Picture, Split};

/// Reads `train`, which has a folder per class, and `test`, whose folders are matched by name.
/// Without `test`, the test split is empty.
pub fn folders(train: &Path, test: Option<&Path>) -> Result<Dataset, Error> {
    let mut dataset = Dataset::empty(Vec::new());
    for (class, found) in classes_in(train, &mut dataset.left_out)? {
        dataset.train.extend(found, dataset.classes.len());
        dataset.classes.push(class);
    }
    if dataset.classes.len() < 2 {
        let problem =
            "it has fewer than two folders of pictures; put each class in a folder of its own";
        return Err(Error::layout(train, problem));
    }
    dataset.check_spellings(train)?;
    if let Some(test) = test {
        dataset.test = known_classes(test, &dataset.classes, &mut dataset.left_out)?;
        if dataset.test.labels.is_empty() {
            let problem = "it has no folders of pictures; put each class in a folder of its own";
            return Err(Error::layout(test, problem));
        }
    }
    Ok(dataset)
}

/// The pictures in the class folders of `folder`, each of which must be among the sorted `classes`.
pub(crate) fn known_classes(
    folder: &Path,
    classes: &[String],
    left_out: &mut Vec<PathBuf>,
) -> Result<Split, Error> {
    let mut split = Split::default();
    for (class, found) in classes_in(folder, left_out)? {
        let problem = format!(
            "the class \"{class}\" has no training pictures; add some, or remove its folder"
        );
        split.extend(
            found,
            classes.binary_search(&class).map_err(|_| Error::layout(folder, problem))?,
        );
    }
    Ok(split)
}

/// Each folder that holds pictures, sorted by name. All else but litter is added to `left_out`.
fn classes_in(
    folder: &Path,
    left_out: &mut Vec<PathBuf>,
) -> Result<Vec<(String, Vec<Picture>)>, Error> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(Error::io(folder))?;
    entries.retain(|entry| !is_litter(&entry.file_name()));
    entries.sort_by_key(|entry| entry.file_name().display().to_string());
    let mut classes = Vec::new();
    for entry in entries {
        let path = entry.path();
        let Found { pictures, others } =
            if path.is_dir() { Found::under(&path)? } else { Found::default() };
        if pictures.is_empty() {
            left_out.push(path);
        } else {
            left_out.extend(others);
            classes.push((entry.file_name().display().to_string(), pictures));
        }
    }
    Ok(classes)
}
