//! Reads datasets that have one folder of pictures for each class.

use std::path::{Path, PathBuf};

use crate::dataset::{classes_of, labels_by_key};
use crate::layouts::{Fold, find_folds};
use crate::masks::find_masks;
use crate::spelling::class_key;
use crate::unlabelled::{placeholder_classes, unlabelled_note};
use crate::walk::{FolderContents, is_litter};
use crate::{Dataset, Error, Picture, Reader, Split};

impl Reader {
    /// Reads the class folders in `train` and in `test`, which are matched by their names.
    /// Without `test`, the test split is empty.
    pub fn folders(&self, train: &Path, test: Option<&Path>) -> Result<Dataset, Error> {
        let mut dataset = self.labelled_folders(train)?;
        if let Some(test) = test {
            self.read_test_split(test, &mut dataset)?;
        }

        if dataset.classes.len() < 2 {
            // The notes may explain where a class went, for example that it held only masks.
            let notes = String::from_iter(dataset.notes.iter().map(|note| format!(" ({note})")));
            let problem = format!(
                "it has fewer than two folders of pictures{notes}; \
                 put each class in a folder of its own"
            );
            return Err(Error::layout(train, problem));
        }
        Ok(dataset)
    }

    /// Reads class folders as a training split, even if there are fewer than two. They may be
    /// spread over folders for cross-validation, named `fold_0`, `fold_1` and so on.
    pub fn labelled_folders(&self, folder: &Path) -> Result<Dataset, Error> {
        let mut dataset = Dataset::empty(Vec::new());
        dataset.train = self.read_split(folder, &mut dataset)?;
        Ok(dataset)
    }

    /// Sets the dataset's test split, and refuses a class in it that has no training pictures.
    fn read_test_split(&self, test: &Path, dataset: &mut Dataset) -> Result<(), Error> {
        let training_classes = dataset.classes.len();

        dataset.test = self.read_split(test, dataset)?;
        if dataset.test.labels.is_empty() {
            let problem = "it has no folders of pictures; put each class in a folder of its own";
            return Err(Error::layout(test, problem));
        }

        let Some(unseen) = dataset.classes.get(training_classes).filter(|_| !self.pools) else {
            return Ok(());
        };
        let problem = if training_classes == 1 {
            "training has one class and the test split has others, which is anomaly detection. \
             This program learns from pictures of every class, so pool the splits"
                .into()
        } else {
            format!(
                "the class \"{unseen}\" has no training pictures; \
                 add some, remove its folder, or pool the splits"
            )
        };
        Err(Error::unclear(test, problem, "--folds 5"))
    }

    /// Reads the class folders under `root` as one split. It adds any new classes to `dataset`,
    /// together with notes on what was left out.
    pub(crate) fn read_split(&self, root: &Path, dataset: &mut Dataset) -> Result<Split, Error> {
        let mut folders = Vec::new();
        for fold in find_folds(root).unwrap_or_else(|| vec![Fold::unnamed(root)]) {
            folders.extend(list_class_folders(&fold, &mut dataset.left_out)?);
        }
        dataset.left_out.retain(|path| !self.excludes(root, path));

        let excluded_note = self.remove_excluded_pictures(&mut folders, root);
        let masks_note = remove_masks(&mut folders);
        let unlabelled_note = remove_unlabelled(&mut folders);
        dataset.notes.extend([unlabelled_note, excluded_note, masks_note].into_iter().flatten());

        label_pictures(folders, root, dataset)
    }

    /// Removes the pictures that match a pattern to exclude, and returns a note if there were any.
    fn remove_excluded_pictures(
        &self,
        folders: &mut Vec<ClassFolder>,
        root: &Path,
    ) -> Option<String> {
        let removed = remove_pictures(folders, |_, path| self.excludes(root, path));
        (removed > 0).then(|| format!("{removed} pictures of {} are excluded", root.display()))
    }
}

/// Removes the segmentation masks, and returns a note if there were any.
fn remove_masks(folders: &mut Vec<ClassFolder>) -> Option<String> {
    let pictures = folders.iter().flat_map(|folder| &folder.pictures);
    let masks = find_masks(pictures.filter_map(Picture::path));
    remove_pictures(folders, |_, path| masks.contains(path));

    let example = masks.iter().min()?;
    Some(format!(
        "{} files, such as {}, are masks that outline other pictures, and are left out",
        masks.len(),
        example.display()
    ))
}

/// Removes folders with a name such as "unlabelled", and returns a note if there were any.
fn remove_unlabelled(folders: &mut Vec<ClassFolder>) -> Option<String> {
    let placeholders = placeholder_classes(folders.iter().map(|folder| &folder.name));
    let removed =
        remove_pictures(folders, |class, _| placeholders.iter().any(|name| name == class));
    unlabelled_note(removed, &placeholders)
}

/// Removes and counts the pictures for whose class and path `is_unwanted` is true. A folder that
/// becomes empty is removed too, so that it does not become a class.
fn remove_pictures(
    folders: &mut Vec<ClassFolder>,
    is_unwanted: impl Fn(&str, &Path) -> bool,
) -> usize {
    let mut removed = 0;
    for ClassFolder { name, pictures, .. } in folders.iter_mut() {
        let before = pictures.len();
        pictures.retain(|picture| !picture.path().is_some_and(|path| is_unwanted(name, path)));
        removed += before - pictures.len();
    }

    folders.retain(|folder| !folder.pictures.is_empty());
    removed
}

/// Builds a split from the folders, after adding to `dataset` the classes that it lacks.
fn label_pictures(
    folders: Vec<ClassFolder>,
    root: &Path,
    dataset: &mut Dataset,
) -> Result<Split, Error> {
    let classes = classes_of(folders.iter().map(|folder| &folder.name), root)?;

    // New classes go at the end, so that the labels of an earlier split stay valid.
    let known = labels_by_key(&dataset.classes);
    let new_classes = classes.iter().filter(|class| !known.contains_key(&class_key(class)));
    dataset.classes.extend(new_classes.cloned());

    let label_by_key = labels_by_key(&dataset.classes);
    let mut split = Split::default();
    for folder in folders {
        let label = label_by_key[&class_key(&folder.name)];

        let is_another_spelling = !classes.contains(&folder.name);
        if is_another_spelling {
            dataset.notes.push(format!(
                "The folders \"{}\" and \"{}\" are read as one class",
                dataset.classes[label], folder.name
            ));
        }
        folder.add_to(&mut split, label);
    }
    Ok(split)
}

/// A folder that holds pictures of one class.
struct ClassFolder {
    name: String,
    path: PathBuf,
    /// This is the name of the fold that the folder lies in, if the dataset has folds.
    fold: Option<String>,
    pictures: Vec<Picture>,
}

impl ClassFolder {
    /// Moves the pictures to `split`, and records each one's subfolder and fold as metadata.
    fn add_to(mut self, split: &mut Split, label: usize) {
        for picture in std::mem::take(&mut self.pictures) {
            let subfolder = self.subfolder_of(&picture);
            split.push(picture, label);

            if let Some(subfolder) = subfolder {
                split.set_last_cell("subfolder", &subfolder);
            }
            if let Some(fold) = &self.fold {
                split.set_last_cell("fold", fold);
            }
        }
    }

    /// Returns `CLASS/SUBFOLDER` for a picture that lies in a subfolder, such as one patient's.
    fn subfolder_of(&self, picture: &Picture) -> Option<String> {
        let below_class = picture.path()?.parent()?.strip_prefix(&self.path).ok()?;
        let subfolder = below_class.iter().next()?;
        Some(format!("{}/{}", class_key(&self.name), subfolder.display()))
    }
}

/// Returns the fold's folders that hold pictures, sorted by name. Everything else in it, apart from
/// litter, is added to `left_out`.
fn list_class_folders(fold: &Fold, left_out: &mut Vec<PathBuf>) -> Result<Vec<ClassFolder>, Error> {
    let entries = fold.folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(Error::io(&fold.folder))?;
    entries.retain(|entry| !is_litter(&entry.file_name()));
    entries.sort_by_key(|entry| entry.file_name().display().to_string());

    let mut folders = Vec::new();
    for entry in entries {
        let path = entry.path();
        let contents =
            if path.is_dir() { FolderContents::under(&path)? } else { FolderContents::default() };
        if contents.pictures.is_empty() {
            left_out.push(path);
            continue;
        }

        left_out.extend(contents.other_files);
        folders.push(ClassFolder {
            name: entry.file_name().display().to_string(),
            path,
            fold: fold.name.clone(),
            pictures: contents.pictures,
        });
    }
    Ok(folders)
}
