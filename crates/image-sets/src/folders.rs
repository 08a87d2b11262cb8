//! Datasets with a folder per class.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::dataset::{classes_of, labels_by_key};
use crate::layouts::fold_folders;
use crate::outlines::outlines;
use crate::reader::{note_unlabelled, placeholders};
use crate::spelling::class_key;
use crate::walk::{Found, is_litter};
use crate::{Dataset, Error, Picture, Reader, Split};

impl Reader {
    /// Reads `train`, which has a folder per class, and `test`, whose folders are matched by name.
    /// Without `test`, the test split is empty.
    pub fn folders(&self, train: &Path, test: Option<&Path>) -> Result<Dataset, Error> {
        let mut dataset = self.labelled_folders(train)?;
        let trained = dataset.classes.len();
        if let Some(test) = test {
            dataset.test = self.add_split(test, &mut dataset)?;
            if dataset.test.labels.is_empty() {
                return Err(Error::layout(
                    test,
                    "it has no folders of pictures; put each class in a folder of its own",
                ));
            }
            let problem = match &dataset.classes[trained..] {
                [] => None,
                _ if trained == 1 => Some("training has one class and the test split has others, which is anomaly detection. This program learns from pictures of every class, so pool the splits".into()),
                [class, ..] => Some(format!("the class \"{class}\" has no training pictures; add some, remove its folder, or pool the splits")),
            };
            if let Some(problem) = problem.filter(|_| !self.pools) {
                return Err(Error::unclear(test, problem, "--folds 5"));
            }
        }
        if dataset.classes.len() < 2 {
            let found = String::from_iter(dataset.notes.iter().map(|note| format!(" ({note})")));
            return Err(Error::layout(
                train,
                format!(
                    "it has fewer than two folders of pictures{found}; put each class in a folder of its own"
                ),
            ));
        }
        Ok(dataset)
    }

    /// Reads a folder per class as one split, however few there are. Those may lie in `fold_0`, `fold_1` and so on.
    pub fn labelled_folders(&self, folder: &Path) -> Result<Dataset, Error> {
        let mut dataset = Dataset::empty(Vec::new());
        dataset.train = self.add_split(folder, &mut dataset)?;
        Ok(dataset)
    }

    /// Classes that the `dataset` lacks are added to it.
    pub(crate) fn add_split(&self, root: &Path, dataset: &mut Dataset) -> Result<Split, Error> {
        let mut found = Vec::new();
        for (fold, folder) in fold_folders(root).unwrap_or(vec![(String::new(), root.into())]) {
            found.extend(
                classes_in(&folder, &mut dataset.left_out)?
                    .into_iter()
                    .map(|class| (fold.clone(), class)),
            );
        }
        dataset.left_out.retain(|path| !self.excludes(root, path));
        let excluded = remove(&mut found, |_, path| self.excludes(root, path));
        let masks =
            outlines(found.iter().flat_map(|(_, class)| &class.pictures).filter_map(Picture::path));
        remove(&mut found, |_, path| masks.contains(path));
        let unlabelled = placeholders(found.iter().map(|(_, class)| &class.name).unique());
        let count = remove(&mut found, |class, _| unlabelled.iter().any(|name| name == class));
        dataset.notes.extend(note_unlabelled(count, &unlabelled));
        dataset.notes.extend(
            (excluded > 0)
                .then(|| format!("{excluded} pictures of {} are excluded", root.display())),
        );
        dataset.notes.extend(masks.iter().min().map(|first| {
            format!(
                "{} files, such as {}, are masks that outline other pictures, and are left out",
                masks.len(),
                first.display()
            )
        }));

        let (known, mut split) = (labels_by_key(&dataset.classes), Split::default());
        let classes = classes_of(found.iter().map(|(_, class)| &class.name), root)?;
        dataset
            .classes
            .extend(classes.iter().filter(|class| !known.contains_key(&class_key(class))).cloned());
        let labels = labels_by_key(&dataset.classes);
        for (fold, class) in found {
            let (label, name) = (labels[&class_key(&class.name)], &class.name);
            if !classes.contains(name) {
                dataset.notes.push(format!(
                    "The folders \"{}\" and \"{name}\" are read as one class",
                    dataset.classes[label]
                ));
            }
            class.add_to(&mut split, label, &fold);
        }
        Ok(split)
    }
}

/// Takes pictures out by their class and path, with any class that has no other, and counts them.
fn remove(
    found: &mut Vec<(String, ClassFolder)>,
    is_unwanted: impl Fn(&str, &Path) -> bool,
) -> usize {
    let count = |(_, ClassFolder { name, pictures, .. }): &mut (String, ClassFolder)| {
        pictures
            .extract_if(.., |picture| picture.path().is_some_and(|path| is_unwanted(name, path)))
            .count()
    };
    let removed = found.iter_mut().map(count).sum();
    found.retain(|(_, class)| !class.pictures.is_empty());
    removed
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
