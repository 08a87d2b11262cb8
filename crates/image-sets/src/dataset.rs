use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::spelling::{appearance, class_key};
use crate::{Error, Picture};

/// Pictures with their labels.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Split {
    /// The pictures, in the dataset's own order.
    pub pictures: Vec<Picture>,
    /// For each picture, its place in [`Dataset::classes`].
    pub labels: Vec<usize>,
    /// Each picture's labels, if the dataset [has several](Dataset::has_several) a picture. `labels` is then all 0.
    pub label_sets: Vec<Vec<usize>>,
    /// What else is known of the pictures, by title: a table's other columns, or the `subfolder` and the `fold`
    /// that each lies in. A column ends at its last cell that is not empty.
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
    /// The pictures to judge on.
    pub test: Split,
    /// What lies among the class folders and is not a picture of a class.
    pub left_out: Vec<PathBuf>,
    /// The dataset's own file of `id name` lines, if its classes are ids.
    pub names: Option<PathBuf>,
    /// The folder of CUB's tables, if this is CUB.
    pub(crate) attributes: Option<PathBuf>,
    /// Whether a picture may have several labels, or none.
    pub has_several: bool,
    /// What had to be worked out to read it, a sentence each.
    pub notes: Vec<String>,
}

impl Dataset {
    pub(crate) fn empty(classes: Vec<String>) -> Self {
        let (train, test) = Default::default();
        Self {
            classes,
            train,
            test,
            left_out: Vec::new(),
            names: None,
            has_several: false,
            attributes: None,
            notes: Vec::new(),
        }
    }

    /// No pictures yet. Underscores in the official names become spaces.
    pub(crate) fn of(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::empty(names.into_iter().map(|name| name.as_ref().replace('_', " ")).collect())
    }
}

impl Split {
    pub(crate) fn push(&mut self, picture: Picture, label: usize) {
        self.pictures.push(picture);
        self.labels.push(label);
    }

    /// Fills a cell of the last picture.
    pub(crate) fn note(&mut self, title: &str, cell: &str) {
        let column = self.columns.entry(title.into()).or_default();
        if !cell.is_empty() {
            column.resize(self.pictures.len() - 1, String::new());
            column.push(cell.into());
        }
    }
}

/// The classes that these spellings stand for, sorted, each as it is first spelled. Two that differ in
/// case are refused, since `a` and `A` may be meant as two.
pub(crate) fn classes_of<'a>(
    spellings: impl Iterator<Item = &'a String>,
    source: &Path,
) -> Result<Vec<String>, Error> {
    let mut classes = HashMap::<String, &String>::new();
    for class in spellings.collect::<BTreeSet<_>>() {
        let first = *classes.entry(class_key(class)).or_insert(class);
        if appearance(first) != appearance(class) {
            let problem = format!(
                "the classes \"{first}\" and \"{class}\" differ only in case; spell one class one way, or two classes with other letters"
            );
            return Err(Error::layout(source, problem));
        }
    }
    Ok(classes.into_values().cloned().collect::<BTreeSet<_>>().into_iter().collect())
}

/// Each class's label, by its [`class_key`].
pub(crate) fn labels_by_key(classes: &[String]) -> HashMap<String, usize> {
    classes.iter().map(|class| class_key(class)).zip(0..).collect()
}
