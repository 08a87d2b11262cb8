//! Datasets with a folder per class.

use std::path::{Path, PathBuf};

use crate::dataset::{classes_of, labels_by_key};
use crate::spelling::class_key;
use crate::walk::{Found, is_litter};
use crate::{Dataset, Error, Picture, Split};

/// Reads `train`, which has a folder per class, and `test`, whose folders are matched by name.
/// Without `test`, the test split is empty.
pub fn folders(train: &Path, test: Option<&Path>) -> Result<Dataset, Error> {
    let mut dataset = labelled_folders(train)?;
    if dataset.classes.len() < 2 {
        let problem =
            "it has fewer than two folders of pictures; put each class in a folder of its own";
        return Err(Error::layout(train, problem));
    }

    if let Some(test) = test {
        dataset.test = known_classes(test, &dataset.classes, &mut dataset.left_out)?;
        if dataset.test.labels.is_empty() {
            let problem = "it has no folders of pictures; put each class in a folder of its own";
            return Err(Error::layout(test, problem));
        }
    }
    Ok(dataset)
}

/// Reads a folder per class as one split, however few there are.
pub fn labelled_folders(folder: &Path) -> Result<Dataset, Error> {
    let mut left_out = Vec::new();
    let found = classes_in(folder, &mut left_out)?;
    let classes = classes_of(found.iter().map(|(class, _)| class), folder)?;
    let labels = labels_by_key(&classes);
    let mut dataset = Dataset { left_out, ..Dataset::empty(classes) };
    for (class, pictures) in found {
        let label = labels[&class_key(&class)];
        if class != dataset.classes[label] {
            dataset.notes.push(format!(
                "The folders \"{}\" and \"{class}\" are read as one class",
                dataset.classes[label]
            ));
        }
        dataset.train.extend(pictures, label);
    }
    Ok(dataset)
}

/// The pictures in the class folders of `folder`, each of which must be among the `classes`.
pub(crate) fn known_classes(
    folder: &Path,
    classes: &[String],
    left_out: &mut Vec<PathBuf>,
) -> Result<Split, Error> {
    let (mut split, labels) = (Split::default(), labels_by_key(classes));
    for (class, found) in classes_in(folder, left_out)? {
        let problem = format!(
            "the class \"{class}\" has no training pictures; add some, or remove its folder"
        );
        split.extend(
            found,
            *labels.get(&class_key(&class)).ok_or_else(|| Error::layout(folder, problem))?,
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
