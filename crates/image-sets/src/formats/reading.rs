//! Reads a dataset's splits, each with the reader of its format.

use std::path::{Path, PathBuf};

use super::recognition::{Format, label_files};
use super::{arrays, coco, cvat, lists, parquet, voc, webdataset, yolo};
use crate::entries::letters_of;
use crate::inventory::Inventory;
use crate::rows::Rows;
use crate::splits::SplitKind;
use crate::walk::extension_of;
use crate::{Dataset, Error, Reader};

/// A folder with one of these names holds labels, and lies beside the pictures' folders.
const LABEL_FOLDERS: [&str; 5] = ["annotations", "labels", "lists", "meta", "splits"];

impl Reader {
    /// Reads a dataset whose labels are in files: tables, annotations, lists, shards or arrays.
    ///
    /// `train` is such a file, or a folder of those that belong together, and may have several
    /// splits. All of `test` goes to the test split. Paths are relative to `root`, or else to the
    /// file's folder. Validation pictures become the test split if there is no other, and are
    /// trained on otherwise.
    pub fn table(
        &self,
        train: &Path,
        test: Option<&Path>,
        root: Option<&Path>,
    ) -> Result<Dataset, Error> {
        let mut rows = self.rows_at(train, root)?;
        if !self.label_values.are_classes && rows.are_cells {
            rows.check_labels()?;
        }

        let mut classes = rows.classes()?;
        for (path, split) in self.other_splits(test) {
            // A smaller split may show too little of its columns to tell which are the labels.
            let is_unclear = Format::of(path, self) == Some(Format::UnclearTable);
            let mut reader = self.clone();
            if is_unclear && reader.label_columns.is_empty() {
                reader.label_columns = rows.label_columns.clone();
            }
            rows.append(reader.rows_at(path, root)?, split, &mut classes)?;
        }
        classes.sort();
        Ok(rows.into_dataset(classes, self))
    }

    /// Reads the class folders in `train` and in `test`, which are matched by their names.
    /// Without `test`, the test split is empty.
    pub fn folders(&self, train: &Path, test: Option<&Path>) -> Result<Dataset, Error> {
        let mut rows = self.class_folder_rows(train)?;
        let mut classes = rows.classes()?;

        for (path, split) in self.other_splits(test) {
            let known_count = classes.len();
            let other = self.class_folder_rows(path)?;
            if other.rows.is_empty() {
                let problem =
                    "it has no folders of pictures; put each class in a folder of its own";
                return Err(Error::layout(path, problem));
            }

            rows.append(other, split, &mut classes)?;
            let is_tested = split == SplitKind::Test || test.is_none();
            if let Some(unseen) = classes.get(known_count).filter(|_| is_tested && !self.pools) {
                return Err(untrained_class_error(path, unseen, known_count));
            }
        }

        if classes.len() < 2 {
            // The notes may explain where a class went, for example that it held only masks.
            let notes = String::from_iter(rows.notes.iter().map(|note| format!(" ({note})")));
            let problem = format!(
                "it has fewer than two folders of pictures{notes}; put each class in a folder of \
                 its own, or list the labels in a CSV file with the columns path and label. If \
                 the pictures have no labels yet, the command explain label helps you give them"
            );
            return Err(Error::layout(train, problem));
        }
        Ok(rows.into_dataset(classes, self))
    }

    /// Reads class folders as a training split, even if there are fewer than two.
    pub fn labelled_folders(&self, folder: &Path) -> Result<Dataset, Error> {
        let rows = self.class_folder_rows(folder)?;
        let classes = rows.classes()?;
        Ok(rows.into_dataset(classes, self))
    }

    /// Lists the splits that have a file or folder of their own. A validation split that the user
    /// chose to test on is not trained on as well.
    fn other_splits<'a>(&'a self, test: Option<&'a Path>) -> Vec<(&'a Path, SplitKind)> {
        let validation = self.validation.as_deref().filter(|&path| Some(path) != test);
        let splits = [validation.zip(Some(SplitKind::Validation)), test.zip(Some(SplitKind::Test))];
        splits.into_iter().flatten().collect()
    }

    /// Reads one file of labels, or one folder, in whichever format it has.
    pub(crate) fn rows_at(&self, path: &Path, root: Option<&Path>) -> Result<Rows, Error> {
        if !path.is_dir() {
            let root = root.map_or_else(|| picture_root(path), PathBuf::from);
            return self.read_file(path, &root)?.settled(&root, self);
        }

        let inventory = Inventory::take(path, self);
        let formats = label_files(&inventory, self).into_iter().map(|file| file.format);
        let root = root.unwrap_or(path);
        let rows = match formats.filter(|format| format.is_collective()).min() {
            Some(Format::Parquet) => {
                parquet::read(&inventory.files_with("parquet"), path, root, self)
            }
            Some(Format::WebDataset) => webdataset::read(&inventory.files_with("tar"), path, self),
            Some(Format::Voc) => voc::read(&inventory),
            Some(_) => yolo::read_without_config(&inventory),
            None => return self.class_folder_rows(path),
        };
        rows?.settled(root, self)
    }

    fn read_file(&self, path: &Path, root: &Path) -> Result<Rows, Error> {
        let alone = [path.to_owned()];
        match Format::of(path, self) {
            Some(Format::Parquet) => parquet::read(&alone, path, root, self),
            Some(Format::WebDataset) => webdataset::read(&alone, path, self),
            Some(Format::Arrays) => arrays::read(path),
            None if extension_of(path) == "npz" => arrays::read(path),
            Some(Format::Coco) => coco::read(path),
            Some(Format::Cvat) => cvat::read(path),
            Some(Format::YoloConfig) => yolo::read(path),
            Some(Format::List) => lists::read(path),
            Some(Format::Voc | Format::YoloBoxes) => {
                Err(Error::layout(path, "it labels only one picture; name the dataset's folder"))
            }
            Some(Format::Unreadable(kind)) => Err(Error::layout(path, kind.problem())),
            Some(Format::Table | Format::UnclearTable) | None => self.read_table(path, root),
        }
    }
}

/// Returns the folder from which the paths in a file of labels start, if nothing else says so.
pub(crate) fn picture_root(file: &Path) -> PathBuf {
    let folder = file.with_file_name("");
    let holds_only_labels = LABEL_FOLDERS.contains(&letters_of(&folder).as_str())
        && Inventory::take(&folder, &Reader::default()).pictures.is_empty();
    if holds_only_labels { folder.with_file_name("") } else { folder }
}

fn untrained_class_error(test: &Path, class: &str, training_class_count: usize) -> Error {
    let problem = if training_class_count == 1 {
        "training has one class and the test split has others, which is anomaly detection. This \
         program learns from pictures of every class, so pool the splits"
            .into()
    } else {
        format!(
            "the class \"{class}\" has no training pictures; add some, remove its folder, or pool \
             the splits"
        )
    };
    Error::unclear(test, problem, "--folds 5")
}
