//! A dataset as lists of pictures and labels, with no pixels in memory.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::spelling::{class_key, normalise_spelling};
use crate::{Error, Picture};

/// Pictures with their labels.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Split {
    /// The pictures, in the dataset's own order.
    pub pictures: Vec<Picture>,
    /// Each picture's label, as an index into [`Dataset::classes`].
    pub labels: Vec<usize>,
    /// Each picture's labels in a [multi-label](Dataset::has_several) dataset, where `labels` holds
    /// only zeros. It is empty in any other dataset.
    pub label_sets: Vec<Vec<usize>>,
    /// For each picture of a multi-label dataset, the labels that it is not known to have or to
    /// lack. It is empty in any other dataset.
    pub unknown_labels: Vec<Vec<usize>>,
    /// The pictures' metadata, by title: a table's other columns, or the `subfolder` and the `fold`
    /// that each picture lies in. A column is cut off after its last cell that is not empty. A cell
    /// may hold a mark such as `NA`, which [`is_missing`](crate::is_missing) recognises.
    pub columns: BTreeMap<String, Vec<String>>,
}

/// A training split and a test split over the same classes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Dataset {
    /// The class names, or ids such as `n01440764`.
    pub classes: Vec<String>,
    /// The pictures to learn from.
    pub train: Split,
    /// The pictures to test on.
    pub test: Split,
    /// The files and folders that lie among the class folders, but are not pictures of a class.
    pub left_out: Vec<PathBuf>,
    /// The dataset's own file of `id name` lines, if its classes are ids.
    pub names: Option<PathBuf>,
    /// If this is CUB, its attributes can be read later from this folder.
    pub(crate) cub_root: Option<PathBuf>,
    /// Whether the dataset is multi-label, so that a picture may have several labels or none.
    pub has_several: bool,
    /// Sentences that tell the user what had to be inferred to read the dataset.
    pub notes: Vec<String>,
}

impl Dataset {
    /// Starts a dataset that has these classes and no pictures.
    pub(crate) fn empty(classes: Vec<String>) -> Self {
        Self {
            classes,
            train: Split::default(),
            test: Split::default(),
            left_out: Vec::new(),
            names: None,
            has_several: false,
            cub_root: None,
            notes: Vec::new(),
        }
    }

    /// Starts an empty dataset from official class names, whose underscores become spaces.
    pub(crate) fn with_official_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::empty(names.into_iter().map(|name| name.as_ref().replace('_', " ")).collect())
    }
}

impl Split {
    pub(crate) fn push(&mut self, picture: Picture, label: usize) {
        self.pictures.push(picture);
        self.labels.push(label);
    }

    /// Sets the cell under `title` for the picture that was pushed last.
    pub(crate) fn set_last_cell(&mut self, title: &str, cell: &str) {
        let column = self.columns.entry(title.into()).or_default();
        if !cell.is_empty() {
            column.resize(self.pictures.len() - 1, String::new());
            column.push(cell.into());
        }
    }
}

/// Returns the distinct classes that these spellings name, in sorted order.
///
/// Each class takes the spelling that sorts first. Two spellings that differ in case are refused,
/// because `a` and `A` could be one class or two. The error names the file or folder `source`.
pub(crate) fn classes_of<'a>(
    spellings: impl Iterator<Item = &'a String>,
    source: &Path,
) -> Result<Vec<String>, Error> {
    let mut class_by_key = HashMap::<String, &String>::new();

    for spelling in spellings.unique().sorted() {
        let first = *class_by_key.entry(class_key(spelling)).or_insert(spelling);
        if normalise_spelling(first) != normalise_spelling(spelling) {
            let problem = format!(
                "the classes \"{first}\" and \"{spelling}\" differ only in case; \
                 spell one class one way, or two classes with other letters"
            );
            return Err(Error::layout(source, problem));
        }
    }

    let mut classes: Vec<String> = class_by_key.into_values().cloned().collect();
    classes.sort();
    Ok(classes)
}

/// Maps the [`class_key`] of each class to its label.
pub(crate) fn labels_by_key(classes: &[String]) -> HashMap<String, usize> {
    classes.iter().map(|class| class_key(class)).zip(0..).collect()
}
