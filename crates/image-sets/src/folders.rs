//! Datasets with a folder per class.

use std::path::{Path, PathBuf};

use crate::dataset::{classes_of, labels_by_key};
use crate::layouts::fold_folders;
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

/// Reads a folder per class as one split, however few there are. Those may lie in `fold_0`, `fold_1` and so on.
pub fn labelled_folders(folder: &Path) -> Result<Dataset, Error> {
    let (mut left_out, mut found) = (Vec::new(), Vec::new());
    for (fold, folder) in fold_folders(folder).unwrap_or(vec![(String::new(), folder.into())]) {
        found.extend(
            classes_in(&folder, &mut left_out)?.into_iter().map(|class| (fold.clone(), class)),
        );
    }
    let classes = classes_of(found.iter().map(|(_, class)| &class.name), folder)?;
    let labels = labels_by_key(&classes);
    let mut dataset = Dataset { left_out, ..Dataset::empty(classes) };
    for (fold, class) in found {
        let (label, name) = (labels[&class_key(&class.name)], &class.name);
        if *name != dataset.classes[label] {
            dataset.notes.push(format!(
                "The folders \"{}\" and \"{name}\" are read as one class",
                dataset.classes[label]
            ));
        }
        class.add_to(&mut dataset.train, label, &fold);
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
    for class in classes_in(folder, left_out)? {
        let problem = format!(
            "the class \"{}\" has no training pictures; add some, or remove its folder",
            class.name
        );
        let label =
            *labels.get(&class_key(&class.name)).ok_or_else(|| Error::layout(folder, problem))?;
        class.add_to(&mut split, label, "");
    }
    Ok(split)
}

struct ClassFolder {
    name: String,
    path: PathBuf,
    pictures: Vec<Picture>,
}

impl ClassFolder {
    fn add_to(self, split: &mut Split, label: usize, fold: &str) {
        for picture in self.pictures {
            let inside = picture
                .path()
                .and_then(|path| path.parent()?.strip_prefix(&self.path).ok()?.iter().next());
            let subfolder =
                inside.map(|name| format!("{}/{}", class_key(&self.name), name.display()));
            split.push(picture, label);
            subfolder.iter().for_each(|name| split.note("subfolder", name));
            if !fold.is_empty() {
                split.note("fold", fold);
            }
        }
    }
}

/// Each folder that holds pictures, sorted by name. All else but litter is added to `left_out`.
fn classes_in(folder: &Path, left_out: &mut Vec<PathBuf>) -> Result<Vec<ClassFolder>, Error> {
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
            classes.push(ClassFolder {
                name: entry.file_name().display().to_string(),
                path,
                pictures,
            });
        }
    }
    Ok(classes)
}
